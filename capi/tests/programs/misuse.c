// The C interface, used wrongly: each mistake gives a code and a message, and harms nothing.

#include "fixture.h"

#define REFUSED(call, words) FAILS((call), MW_ERROR_ARGUMENT, words)

static void test_null_pointers(void) {
    const mw_str null_text = {NULL, 3};
    mw_matcher *matcher = regex_matcher("ab", NULL);
    mw_vocabulary *vocabulary = NULL;
    mw_grammar *grammar = NULL;
    mw_compiler *compiler = NULL;
    mw_compiled_grammar *compiled = NULL;
    mw_matcher *other = NULL;
    uint32_t mask[WORDS] = {0};
    size_t count;
    bool flag;
    REFUSED(mw_vocabulary_from_tokens(NULL, 1, NULL, &vocabulary), "`tokens` is null");
    REFUSED(mw_vocabulary_from_memory(null_text, NULL, &vocabulary), "`contents` is null");
    REFUSED(mw_vocabulary_size(NULL, &count), "`vocabulary` is null");
    REFUSED(mw_grammar_regex(null_text, NULL, &grammar), "`regex` is null");
    REFUSED(mw_grammar_choice(NULL, 2, NULL, &grammar), "`choices` is null");
    REFUSED(mw_grammar_json(NULL, NULL), "`out` is null");
    REFUSED(mw_grammar_notes(NULL, NULL, 0, &count), "`grammar` is null");
    REFUSED(mw_compiler_new(NULL, NULL, &compiler), "`vocabulary` is null");
    REFUSED(mw_compiler_compile(NULL, NULL, &compiled), "`compiler` is null");
    REFUSED(mw_matcher_new(NULL, NULL, &other), "`compiled` is null");
    REFUSED(mw_matcher_accept(NULL, 'a', &flag), "`matcher` is null");
    REFUSED(mw_matcher_accept(matcher, 'a', NULL), "`out` is null");
    REFUSED(mw_matcher_fill_bitmask(matcher, NULL, WORDS), "`mask` is null");
    REFUSED(mw_matcher_validate(matcher, NULL, 1, &count), "`tokens` is null");
    REFUSED(mw_matcher_tokens(matcher, NULL, 1, &count), "`out` is null");
    REFUSED(mw_matcher_tokens(matcher, mask, 1, NULL), "`count` is null");
    REFUSED(mw_fill_bitmasks(NULL, 1, (mw_bitmask){mask, 1, WORDS, 0}, NULL), "`matchers` is null");
    REFUSED(
        mw_apply_bitmask((mw_logits){NULL, 1, 9, 0, 0}, (mw_bitmask){mask, 1, WORDS, 0}, NULL, 0),
        "`logits` is null");
    CHECK(!vocabulary && !grammar && !compiler && !compiled && !other);
    CHECK(accept_text(matcher, "ab"));

    mw_vocabulary_free(NULL);
    mw_grammar_free(NULL);
    mw_compiler_free(NULL);
    mw_compiled_grammar_free(NULL);
    mw_matcher_free(NULL);
    mw_matcher_free(matcher);
}

static void test_sizes_and_ranges(void) {
    mw_matcher *matcher = regex_matcher("abc", NULL);
    mw_matcher *twice[] = {matcher, matcher};
    const uint32_t outside = TOKENS, token = 'a';
    const int32_t below = -2, itself = 0;
    const size_t far_row = 2;
    uint32_t masks[2][WORDS];
    const mw_bitmask bitmask = {masks[0], 2, WORDS, 0};
    mw_vocabulary *vocabulary;
    mw_token entry;
    char bytes[2] = {'-', '-'};
    size_t count;
    bool flag;
    REFUSED(mw_matcher_fill_bitmask(matcher, masks[0], WORDS - 1), "words");
    REFUSED(mw_matcher_fill_bitmask(matcher, masks[0], SIZE_MAX), "longer than memory");
    REFUSED(mw_matcher_accept(matcher, outside, &flag), "260");
    REFUSED(mw_matcher_validate(matcher, &outside, 1, &count), "260");
    REFUSED(mw_accept_tokens(twice, &outside, 1, &flag), "260");
    REFUSED(mw_matcher_rollback(matcher, 1), "1");
    REFUSED(mw_fill_bitmasks(twice, 1, bitmask, &far_row), "row 2");
    REFUSED(mw_fill_bitmasks(twice, 1, (mw_bitmask){masks[0], 2, WORDS, 1}, NULL), "apart");
    REFUSED(mw_fill_bitmasks(twice, 1, (mw_bitmask){masks[0], SIZE_MAX, WORDS, 0}, NULL), "memory");
    REFUSED(mw_matcher_fill_draft(matcher, &token, 1, bitmask, 1, &count), "row 2");
    REFUSED(mw_matcher_fill_draft_tree(matcher, &token, &below, 1, bitmask, 0, &flag), "parents");
    REFUSED(mw_matcher_fill_draft_tree(matcher, &token, &itself, 1, bitmask, 0, &flag), "parent 0");
    REFUSED(mw_apply_bitmask((mw_logits){bytes, 1, 1, 0, 9}, bitmask, NULL, 0), "dtype");
    REFUSED(mw_apply_bitmask((mw_logits){(char *)masks + 1, 1, 1, 0, 0}, bitmask, NULL, 0),
            "aligned");
    FAILS(mw_fill_bitmasks(twice, 2, bitmask, NULL), MW_ERROR_BUSY, "in use");
    FAILS(mw_matcher_forced_bytes(matcher, bytes, 2, &count), MW_ERROR_SHORT_BUFFER, "3");
    CHECK(count == 3 && bytes[0] == '-');
    OK(mw_matcher_vocabulary(matcher, &vocabulary));
    REFUSED(mw_vocabulary_token(vocabulary, outside, &entry), "260");
    CHECK(accept_text(matcher, "abc"));
    mw_vocabulary_free(vocabulary);
    mw_matcher_free(matcher);
}

static void test_bad_input(void) {
    const mw_str with_nul = {"root ::= \0", 10};
    mw_vocabulary *vocabulary;
    mw_grammar *grammar;
    REFUSED(mw_grammar_regex(text("a\xff"), NULL, &grammar), "not UTF-8");
    FAILS(mw_vocabulary_from_file(text("absent.json"), NULL, &vocabulary), MW_ERROR_VOCABULARY,
          "absent.json");
    FAILS(mw_vocabulary_from_memory(text("{}"), NULL, &vocabulary), MW_ERROR_VOCABULARY,
          "tokenizer");
    FAILS(mw_grammar_gbnf(with_nul, NULL, &grammar), MW_ERROR_GRAMMAR, "line 1");
    FAILS(mw_grammar_gbnf(text("\nroot ::= nope"), NULL, &grammar), MW_ERROR_GRAMMAR, "nope");
    CHECK(mw_last_error()->line == 2 && mw_last_error()->column == 10 && !mw_last_error()->pointer);
    FAILS(mw_grammar_json_schema(text("{\"items\": {\"type\": \"text\"}}"), NULL, &grammar),
          MW_ERROR_GRAMMAR, "text");
    CHECK(strncmp(mw_last_error()->pointer, "/items", 6) == 0);
}

static void test_option_structs(void) {
    struct {
        mw_grammar_options known;
        uint64_t newer;
    } options;
    mw_grammar *grammar;
    memset(&options, 0, sizeof options);
    REFUSED(mw_grammar_json(&options.known, &grammar), "struct_size");

    // A program built against a later header.
    options.known.struct_size = sizeof options;
    OK(mw_grammar_json(&options.known, &grammar));
    mw_grammar_free(grammar);
    options.newer = 1;
    REFUSED(mw_grammar_json(&options.known, &grammar), "does not know");

    // One built against an earlier header, whose struct ends before `key_order`.
    options.known.key_order = 99;
    options.known.struct_size = offsetof(mw_grammar_options, key_order);
    OK(mw_grammar_json(&options.known, &grammar));
    mw_grammar_free(grammar);

    options.known.struct_size = sizeof options.known;
    REFUSED(mw_grammar_json(&options.known, &grammar), "`key_order` is 99");
    options.known.key_order = 0;
    options.known.indent = 2;
    REFUSED(mw_grammar_json(&options.known, &grammar), "`indent` does not apply");

    const mw_tool_options stray_name = {.struct_size = sizeof stray_name, .name = text("f")};
    REFUSED(mw_grammar_tools(text("[]"), &stray_name, NULL, &grammar), "MW_TOOL_CHOICE_NAMED");
}

static void test_limits(void) {
    const mw_limits short_text = {.struct_size = sizeof short_text, .grammar_bytes = 2};
    const mw_grammar_options options = {.struct_size = sizeof options, .limits = &short_text};
    mw_grammar *grammar;
    FAILS(mw_grammar_regex(text("abc"), &options, &grammar), MW_ERROR_LIMIT, "grammar_bytes");
    CHECK(strcmp(mw_last_error()->limit, "grammar_bytes") == 0 &&
          mw_last_error()->limit_value == 2);

    const mw_limits little_work = {.struct_size = sizeof little_work, .step_work = 500};
    mw_vocabulary *vocabulary;
    mw_compiler *compiler;
    mw_compiled_grammar *compiled;
    mw_matcher *matcher, *other;
    mw_result result = MW_OK;
    bool taken;
    OK(new_vocabulary(NULL, &vocabulary));
    OK(mw_compiler_new(vocabulary, &little_work, &compiler));
    OK(mw_grammar_gbnf(text("root ::= \"a\" root \"a\" | \"a\" root \"b\" root | \"a\""), NULL,
                       &grammar));
    OK(mw_compiler_compile(compiler, grammar, &compiled));
    OK(mw_matcher_new(compiled, NULL, &matcher));
    for (int step = 0; step < 5000 && result == MW_OK; step++) {
        result = mw_matcher_accept(matcher, 'a', &taken);
    }
    CHECK(result == MW_ERROR_LIMIT);
    FAILS(mw_matcher_error(matcher), MW_ERROR_LIMIT, "step_work");
    OK(mw_matcher_new(compiled, NULL, &other));
    CHECK(accept(other, 'a'));
    mw_vocabulary_free(vocabulary);
    mw_compiler_free(compiler);
    mw_grammar_free(grammar);
    mw_compiled_grammar_free(compiled);
    mw_matcher_free(matcher);
    mw_matcher_free(other);
}

int main(void) {
    test_null_pointers();
    test_sizes_and_ranges();
    test_bad_input();
    test_option_structs();
    test_limits();
    return 0;
}
