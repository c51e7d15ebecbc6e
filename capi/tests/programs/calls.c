// The C interface, used as it should be.

#include <math.h>

#include "fixture.h"

// Takes the grammar.
static void check_language(mw_grammar *grammar, const char *valid, const char *invalid) {
    mw_matcher *matcher = new_matcher(grammar, NULL);
    CHECK(accept_text(matcher, valid) && accept(matcher, STOP));
    OK(mw_matcher_reset(matcher));
    CHECK(!(accept_text(matcher, invalid) && accept(matcher, STOP)));
    mw_matcher_free(matcher);
}

static void check_schema(const char *schema, mw_grammar_options options, const char *valid,
                         const char *invalid) {
    mw_grammar *grammar;
    options.struct_size = sizeof options;
    OK(mw_grammar_json_schema(text(schema), &options, &grammar));
    check_language(grammar, valid, invalid);
}

static void test_grammar_kinds(void) {
    const mw_str choices[] = {text("a.c"), text("no")};
    const char *tag = "{\"type\": \"structural_tag\", \"format\": {\"type\": \"json_schema\","
                      " \"json_schema\": {\"properties\": {\"a\": {}}}}}";
    mw_grammar *grammar;
    OK(mw_grammar_json(NULL, &grammar));
    check_language(grammar, "[1, {\"a\": null}]", "[1,]");
    OK(mw_grammar_regex(text("[0-9]+"), NULL, &grammar));
    check_language(grammar, "42", "4x");
    OK(mw_grammar_choice(choices, COUNT(choices), NULL, &grammar));
    check_language(grammar, "a.c", "abc");
    OK(mw_grammar_gbnf(text("root ::= \"(\" root \")\" | \"x\""), NULL, &grammar));
    check_language(grammar, "((x))", "((x)");
    OK(mw_grammar_lark(text("start: \"a\"+ \"b\""), NULL, &grammar));
    check_language(grammar, "aab", "b");
    OK(mw_grammar_structural_tag(text(tag), NULL, &grammar));
    check_language(grammar, "{\"a\": 1}", "{\"b\": 1}");
}

static void test_grammar_options(void) {
    typedef mw_grammar_options options;
    const char *pair = "{\"properties\": {\"a\": {}, \"b\": {}}, \"required\": [\"a\", \"b\"]}";
    const char *ordered = "{\"a\":1,\"b\":2}", *swapped = "{\"b\":2,\"a\":1}";
    const char *spaced = "{\"a\": 1, \"b\": 2}", *extra = "{\"a\":1,\"b\":2,\"c\":3}";
    const mw_resource resource = {text("urn:example:flag"), text("{\"type\": \"boolean\"}")};
    check_schema(pair, (options){0}, extra, swapped);
    check_schema(pair, (options){.key_order = MW_KEY_ORDER_ANY}, swapped, "{}");
    check_schema(pair, (options){.extra_keys = MW_EXTRA_KEYS_FORBID}, ordered, extra);
    check_schema(pair, (options){.whitespace = MW_WHITESPACE_COMPACT}, ordered, spaced);
    check_schema(pair, (options){.whitespace = MW_WHITESPACE_SPACED}, spaced, ordered);
    check_schema(pair, (options){.whitespace = MW_WHITESPACE_INDENTED, .indent = 1},
                 "{\n \"a\": 1,\n \"b\": 2\n}", spaced);
    check_schema(pair, (options){.whitespace = MW_WHITESPACE_COMPACT, .key_separator = text(" :")},
                 "{\"a\" :1,\"b\" :2}", ordered);
    check_schema("{}", (options){.max_whitespace = 1}, "[ 1]", "[  1]");
    check_schema("{\"$ref\": \"urn:example:flag\"}",
                 (options){.resources = &resource, .resource_count = 1}, "true", "1");

    const options relax = {.struct_size = sizeof relax, .on_unsupported = MW_ON_UNSUPPORTED_RELAX};
    mw_grammar *grammar;
    mw_str lines[4];
    size_t count;
    OK(mw_grammar_json_schema(text("{\"pattern\": \"(a)\\\\1\", \"format\": \"hue\"}"), &relax,
                              &grammar));
    OK(mw_grammar_relaxed(grammar, lines, COUNT(lines), &count));
    CHECK(count == 1 && memchr(lines[0].data, '#', lines[0].size));
    OK(mw_grammar_notes(grammar, lines, COUNT(lines), &count));
    CHECK(count >= 1);
    mw_grammar_free(grammar);
}

static void check_tools(mw_tool_options options, const char *valid, const char *invalid) {
    mw_grammar *grammar;
    options.struct_size = sizeof options;
    OK(mw_grammar_tools(text("[{\"type\": \"function\", \"function\": {\"name\": \"f\"}},"
                             " {\"type\": \"function\", \"function\": {\"name\": \"g\"}}]"),
                        &options, NULL, &grammar));
    check_language(grammar, valid, invalid);
}

static void test_tools(void) {
    typedef mw_tool_options options;
    const char *hermes = "<tool_call>\n{\"name\": \"f\", \"arguments\": {}}\n</tool_call>";
    const char *f = "[TOOL_CALLS]f[ARGS]{}", *g = "[TOOL_CALLS]g[ARGS]{}";
    const char *both = "[TOOL_CALLS]f[ARGS]{}[TOOL_CALLS]g[ARGS]{}";
    const uint32_t mistral = MW_TOOL_FORMAT_MISTRAL;
    check_tools((options){0}, "Hello.", "<tool_call>h");
    check_tools((options){.choice = MW_TOOL_CHOICE_NONE}, "Hello.", hermes);
    check_tools((options){.choice = MW_TOOL_CHOICE_REQUIRED}, hermes, "Hello.");
    check_tools((options){.format = mistral}, both, "[TOOL_CALLS]h");
    check_tools((options){.format = mistral, .single_call = true}, f, both);
    check_tools((options){.format = mistral, .choice = MW_TOOL_CHOICE_NAMED, .name = text("g")}, g,
                f);
    check_tools((options){.format = MW_TOOL_FORMAT_GLM}, "<tool_call>f</tool_call>", hermes);
    check_tools((options){.format = MW_TOOL_FORMAT_QWEN_XML},
                "<tool_call>\n<function=f>\n\n</function>\n</tool_call>", hermes);
    check_tools((options){.format = MW_TOOL_FORMAT_LLAMA}, "{\"name\": \"f\", \"parameters\": {}}",
                hermes);
}

static void test_vocabulary(void) {
    const char *file = "{\"model\": {\"type\": \"BPE\", \"vocab\": {\"a\": 0, \"\xc4\xa0\": 1},"
                       " \"merges\": []}, \"decoder\": {\"type\": \"ByteLevel\"}}";
    const mw_token end = {5, true, text("<end>")};
    const mw_vocabulary_options options = {.struct_size = sizeof options,
                                           .size = 40,
                                           .stop_tokens = &end.id,
                                           .stop_token_count = 1,
                                           .added_tokens = &end,
                                           .added_token_count = 1,
                                           .drops_leading_space = true};
    mw_vocabulary *vocabulary;
    mw_token token;
    uint32_t ids[2];
    size_t count;
    bool flag;
    OK(mw_vocabulary_from_memory(text(file), &options, &vocabulary));
    CHECK(mw_vocabulary_size(vocabulary, &count) == MW_OK && count == 40);
    CHECK(mw_vocabulary_mask_words(vocabulary, &count) == MW_OK && count == 2);
    CHECK(mw_vocabulary_drops_leading_space(vocabulary, &flag) == MW_OK && flag);
    OK(mw_vocabulary_token(vocabulary, 1, &token));
    CHECK(!token.is_special && equals(token.text.data, token.text.size, " "));
    OK(mw_vocabulary_token(vocabulary, 5, &token));
    CHECK(token.is_special && equals(token.text.data, token.text.size, "<end>"));
    CHECK(mw_vocabulary_stop_tokens(vocabulary, ids, 2, &count) == MW_OK && count == 1 &&
          *ids == 5);
    CHECK(mw_vocabulary_special_tokens(vocabulary, ids, 2, &count) == MW_OK && count == 1);
    mw_vocabulary_free(vocabulary);
}

static void test_matcher(void) {
    mw_matcher *matcher = regex_matcher("yes[01]", NULL), *fork;
    const uint32_t draft[] = {'y', ES, '2'};
    uint32_t mask[WORDS + 1], tokens[8];
    char bytes[8];
    size_t count;
    bool flag;
    memset(mask, 0xff, sizeof mask);
    OK(mw_matcher_fill_bitmask(matcher, mask, COUNT(mask)));
    CHECK(allows(mask, 'y') && allows(mask, YES) && !allows(mask, ES) && mask[WORDS] == 0);
    CHECK(mw_matcher_is_mask_cached(matcher, &flag) == MW_OK && flag);
    CHECK(mw_matcher_validate(matcher, draft, COUNT(draft), &count) == MW_OK && count == 2);
    CHECK(mw_matcher_validate_bytes(matcher, text("yet"), &count) == MW_OK && count == 2);
    OK(mw_matcher_forced_bytes(matcher, bytes, sizeof bytes, &count));
    CHECK(equals(bytes, count, "yes"));
    OK(mw_matcher_next_bytes(matcher, text("yes"), bytes, sizeof bytes, &count));
    CHECK(equals(bytes, count, "01"));
    OK(mw_matcher_forced_tokens(matcher, tokens, COUNT(tokens), &count));
    CHECK(count == 1 && tokens[0] == YES);

    CHECK(!accept(matcher, STOP) && accept(matcher, YES));
    OK(mw_matcher_fork(matcher, &fork));
    CHECK(accept(matcher, '1') && mw_matcher_can_stop(matcher, &flag) == MW_OK && flag);
    CHECK(accept(matcher, STOP) && mw_matcher_is_stopped(matcher, &flag) == MW_OK && flag);
    OK(mw_matcher_rollback(matcher, 1));
    CHECK(mw_matcher_is_stopped(matcher, &flag) == MW_OK && !flag);
    OK(mw_matcher_tokens(matcher, tokens, COUNT(tokens), &count));
    CHECK(count == 2 && tokens[0] == YES && tokens[1] == '1');
    mw_matcher_free(matcher);

    CHECK(accept(fork, '0'));
    OK(mw_matcher_output(fork, bytes, sizeof bytes, &count));
    CHECK(equals(bytes, count, "yes0"));
    OK(mw_matcher_error(fork));
    mw_matcher_free(fork);
}

static void test_matcher_options(void) {
    const uint32_t stop = OTHER_STOP;
    const mw_matcher_options options = {.struct_size = sizeof options,
                                        .stop_tokens = &stop,
                                        .stop_token_count = 1,
                                        .max_tokens = 4};
    mw_matcher *matcher = regex_matcher("a+!", &options);
    uint32_t token;
    size_t count;
    bool flag;
    CHECK(mw_matcher_stop_tokens(matcher, &token, 1, &count) == MW_OK && token == OTHER_STOP);
    CHECK(accept_text(matcher, "aa") && !accept(matcher, 'a') && accept(matcher, '!'));
    CHECK(!accept(matcher, STOP) && accept(matcher, OTHER_STOP));
    CHECK(mw_matcher_was_cut_short(matcher, &flag) == MW_OK && flag);
    mw_matcher_free(matcher);
}

static void test_batches(void) {
    mw_matcher *letters = regex_matcher("a", NULL), *digits = regex_matcher("1", NULL);
    mw_matcher *batch[] = {letters, NULL, digits};
    const size_t rows[] = {2, 0, 1};
    const uint32_t tokens[] = {'a', 'z', 'a'};
    uint32_t masks[3][WORDS + 1] = {{0}};
    const mw_bitmask bitmask = {masks[0], 3, WORDS, WORDS + 1};
    bool taken[3];
    masks[0][WORDS] = 7;
    OK(mw_fill_bitmasks(batch, 3, bitmask, rows));
    CHECK(allows(masks[2], 'a') && !allows(masks[2], '1') && allows(masks[1], '1'));
    CHECK(allows(masks[0], 'z') && masks[0][WORDS] == 7);
    OK(mw_accept_tokens(batch, tokens, 3, taken));
    CHECK(taken[0] && taken[1] && !taken[2]);

    float singles[3][TOKENS] = {{0}};
    double doubles[3][TOKENS] = {{0}};
    uint16_t halves[3][TOKENS] = {{0}};
    OK(mw_apply_bitmask((mw_logits){singles, 3, TOKENS, 0, MW_DTYPE_F32}, bitmask, NULL, 0));
    CHECK(singles[2]['a'] == 0 && singles[2]['1'] == -INFINITY && singles[0]['1'] == 0);
    OK(mw_apply_bitmask((mw_logits){doubles, 3, TOKENS, 0, MW_DTYPE_F64}, bitmask, NULL, 0));
    CHECK(doubles[1]['1'] == 0 && doubles[1]['a'] == -INFINITY);
    OK(mw_apply_bitmask((mw_logits){halves, 3, TOKENS, 0, MW_DTYPE_F16}, bitmask, &rows[0], 1));
    CHECK(halves[2]['z'] == 0xfc00 && halves[1]['z'] == 0);
    OK(mw_apply_bitmask((mw_logits){halves, 3, TOKENS, 0, MW_DTYPE_BF16}, bitmask, &rows[2], 1));
    CHECK(halves[1]['z'] == 0xff80);
    mw_matcher_free(letters);
    mw_matcher_free(digits);
}

static void test_drafts(void) {
    mw_matcher *matcher = regex_matcher("ab|cd", NULL);
    const uint32_t tokens[] = {'a', 'c', 'd'};
    const int32_t parents[] = {-1, -1, 0};
    uint32_t masks[4][WORDS];
    const mw_bitmask bitmask = {masks[0], 4, WORDS, 0};
    bool allowed[3];
    size_t count;
    CHECK(mw_matcher_fill_draft(matcher, tokens, 3, bitmask, 0, &count) == MW_OK && count == 1);
    CHECK(allows(masks[0], 'c') && allows(masks[1], 'b') && !allows(masks[1], 'c'));
    OK(mw_matcher_fill_draft_tree(matcher, tokens, parents, 3, bitmask, 0, allowed));
    CHECK(allowed[0] && allowed[1] && !allowed[2] && allows(masks[2], 'd') &&
          !allows(masks[2], 'b'));
    CHECK(accept(matcher, 'c'));
    mw_matcher_free(matcher);
}

static size_t encode_bytes(void *releases, mw_str input, uint32_t *tokens, size_t capacity) {
    CHECK(*(int *)releases == 0 && input.size <= capacity);
    for (size_t i = 0; i < input.size; i++) tokens[i] = (unsigned char)input.data[i];
    return input.size;
}

static void count_release(void *releases) { ++*(int *)releases; }

// The encoder's data outlives every handle but the last, whichever that is.
static void test_freeing_in_any_order(void) {
    for (int first = 0; first < 4; first++) {
        int releases = 0;
        const mw_vocabulary_options options = {.struct_size = sizeof options,
                                               .encode = encode_bytes,
                                               .user_data = &releases,
                                               .release = count_release};
        mw_vocabulary *vocabulary;
        mw_grammar *grammar;
        mw_compiler *compiler;
        mw_compiled_grammar *compiled;
        mw_matcher *matcher;
        uint32_t tokens[8];
        size_t count;
        OK(new_vocabulary(&options, &vocabulary));
        OK(mw_grammar_regex(text("yes[01]"), NULL, &grammar));
        OK(mw_compiler_new(vocabulary, NULL, &compiler));
        OK(mw_compiler_compile(compiler, grammar, &compiled));
        mw_grammar_free(grammar);
        OK(mw_matcher_new(compiled, NULL, &matcher));
        OK(mw_matcher_forced_tokens(matcher, tokens, COUNT(tokens), &count));
        CHECK(count == 3 && tokens[0] == 'y');
        for (int step = 0; step < 4; step++) {
            CHECK(releases == 0);
            switch ((first + step) % 4) {
            case 0: mw_vocabulary_free(vocabulary); break;
            case 1: mw_compiler_free(compiler); break;
            case 2: mw_compiled_grammar_free(compiled); break;
            default: mw_matcher_free(matcher);
            }
        }
        CHECK(releases == 1);
    }

    int releases = 0;
    const mw_vocabulary_options options = {
        .struct_size = sizeof options, .user_data = &releases, .release = count_release};
    CHECK(new_vocabulary(&options, NULL) == MW_ERROR_ARGUMENT && releases == 1);
}

int main(void) {
    CHECK(mw_abi_version() == MW_ABI_VERSION && strchr(mw_version(), '.') && !mw_last_error());
    test_grammar_kinds();
    test_grammar_options();
    test_tools();
    test_vocabulary();
    test_matcher();
    test_matcher_options();
    test_batches();
    test_drafts();
    test_freeing_in_any_order();
    return 0;
}
