// Checks that say where they failed, and a small vocabulary, for the C test programs.

#ifndef FIXTURE_H
#define FIXTURE_H

#include <maskwright.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHECK(condition) check_at((condition), #condition, __FILE__, __LINE__)
#define OK(call) CHECK((call) == MW_OK)
// The call gives this code, and a message with these words in it.
#define FAILS(call, expected, words)                                                               \
    CHECK((call) == (expected) && mw_last_error()->code == (expected) &&                           \
          strstr(mw_last_error()->message, (words)))
#define COUNT(array) (sizeof(array) / sizeof *(array))

static inline void check_at(bool holds, const char *condition, const char *file, int line) {
    if (holds) return;
    const mw_error *last = mw_last_error();
    fprintf(stderr, "%s:%d: %s\nlast error: %s\n", file, line, condition,
            last ? last->message : "");
    exit(1);
}

// Each byte is the token of its own value, and these follow.
enum { YES = 256, ES, STOP, OTHER_STOP, TOKENS, WORDS = (TOKENS + 31) / 32 };

static inline mw_str text(const char *string) {
    mw_str view = {string, strlen(string)};
    return view;
}

static inline bool equals(const char *data, size_t size, const char *expected) {
    return size == strlen(expected) && memcmp(data, expected, size) == 0;
}

static inline bool allows(const uint32_t *mask, uint32_t token) {
    return mask[token / 32] >> (token % 32) & 1;
}

static inline mw_result new_vocabulary(const mw_vocabulary_options *options, mw_vocabulary **out) {
    const char *const words[] = {"yes", "es", "</s>", "<halt>"};
    char bytes[256];
    mw_token tokens[TOKENS];
    for (uint32_t id = 0; id < TOKENS; id++) {
        tokens[id].id = id;
        tokens[id].is_special = id >= STOP;
        if (id < YES) {
            bytes[id] = (char)id;
            tokens[id].text.data = &bytes[id];
            tokens[id].text.size = 1;
        } else {
            tokens[id].text = text(words[id - YES]);
        }
    }
    return mw_vocabulary_from_tokens(tokens, TOKENS, options, out);
}

// Takes the grammar. All that the matcher was made from is freed before it is used.
static inline mw_matcher *new_matcher(mw_grammar *grammar, const mw_matcher_options *options) {
    mw_vocabulary *vocabulary;
    mw_compiler *compiler;
    mw_compiled_grammar *compiled;
    mw_matcher *matcher;
    OK(new_vocabulary(NULL, &vocabulary));
    OK(mw_compiler_new(vocabulary, NULL, &compiler));
    mw_vocabulary_free(vocabulary);
    OK(mw_compiler_compile(compiler, grammar, &compiled));
    mw_compiler_free(compiler);
    mw_grammar_free(grammar);
    OK(mw_matcher_new(compiled, options, &matcher));
    mw_compiled_grammar_free(compiled);
    return matcher;
}

static inline mw_matcher *regex_matcher(const char *regex, const mw_matcher_options *options) {
    mw_grammar *grammar;
    OK(mw_grammar_regex(text(regex), NULL, &grammar));
    return new_matcher(grammar, options);
}

static inline bool accept(mw_matcher *matcher, uint32_t token) {
    bool taken;
    OK(mw_matcher_accept(matcher, token, &taken));
    return taken;
}

static inline bool accept_text(mw_matcher *matcher, const char *string) {
    while (*string && accept(matcher, (unsigned char)*string)) string++;
    return !*string;
}

#endif
