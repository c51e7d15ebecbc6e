/* Times the C API on a workload of bench/compare/native.py, which gives the formats. */

#define _POSIX_C_SOURCE 199309L
#include <maskwright.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static void require(bool holds, const char *otherwise) {
    if (!holds) {
        fprintf(stderr, "replay: %s\n", otherwise);
        exit(EXIT_FAILURE);
    }
}

static void check(mw_result result) {
    if (result != MW_OK) require(false, mw_last_error()->message);
}

static long long nanoseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000LL + now.tv_nsec;
}

static void *read_words(FILE *file, size_t count) {
    void *words = calloc(count, sizeof(uint32_t));
    require(words && fread(words, sizeof(uint32_t), count, file) == count, "a case is cut off");
    return words;
}

static void replay(const mw_compiler *compiler, mw_str schema, const uint32_t *tokens, size_t count, uint32_t *mask, size_t words) {
    long long *times = calloc(2 * count, sizeof *times), began = nanoseconds();
    size_t timed = 0;
    mw_grammar *grammar;
    mw_compiled_grammar *compiled;
    require(times, "out of memory");
    check(mw_grammar_json_schema(schema, NULL, &grammar));
    check(mw_compiler_compile(compiler, grammar, &compiled));
    for (int pass = 0; pass < 2; pass++) {
        mw_matcher *matcher;
        check(mw_matcher_new(compiled, NULL, &matcher));
        check(mw_matcher_fill_bitmask(matcher, mask, words));
        if (pass == 0) times[timed++] = nanoseconds() - began;
        for (size_t place = 0; place < count; place++) {
            bool taken;
            require(mask[tokens[place] / 32] >> tokens[place] % 32 & 1, "a valid token is masked");
            if (place + 1 == count) break;
            began = nanoseconds();
            check(mw_matcher_accept(matcher, tokens[place], &taken));
            check(mw_matcher_fill_bitmask(matcher, mask, words));
            times[timed++] = nanoseconds() - began;
        }
        mw_matcher_free(matcher);
    }
    for (size_t place = 0; place < timed; place++) printf("%lld%c", times[place], place + 1 < timed ? ' ' : '\n');
    mw_compiled_grammar_free(compiled);
    mw_grammar_free(grammar);
    free(times);
}

int main(int count, char **arguments) {
    require(count == 4, "usage: replay TOKENIZER STOP_TOKEN WORKLOAD");
    uint32_t stop = (uint32_t)atol(arguments[2]), sizes[2];
    mw_vocabulary_options options = {.struct_size = sizeof options, .stop_tokens = &stop, .stop_token_count = 1};
    mw_vocabulary *vocabulary;
    mw_compiler *compiler;
    size_t words;
    check(mw_vocabulary_from_file((mw_str){arguments[1], strlen(arguments[1])}, &options, &vocabulary));
    check(mw_vocabulary_mask_words(vocabulary, &words));
    check(mw_compiler_new(vocabulary, NULL, &compiler));
    uint32_t *mask = calloc(words, sizeof *mask);
    FILE *workload = fopen(arguments[3], "rb");
    require(mask && workload, "cannot read the workload");
    while (fread(sizes, sizeof sizes, 1, workload) == 1) {
        char *schema = read_words(workload, (sizes[0] + 3) / 4);
        uint32_t *tokens = read_words(workload, sizes[1]);
        replay(compiler, (mw_str){schema, sizes[0]}, tokens, sizes[1], mask, words);
        free(schema);
        free(tokens);
    }
    return EXIT_SUCCESS;
}
