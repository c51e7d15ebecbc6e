// Maskwright: token masks from JSON Schemas, regexes, grammars and tool lists.
//
// These rules hold for every call, unless its comment says otherwise.
//
// Results    A call returns MW_OK or an error code, and mw_last_error() says more. Outputs come last
//            and are written only on success.
// Pointers   A null pointer is MW_ERROR_ARGUMENT. Options may be null, for the defaults, and so may
//            an array of no elements. A pointer that is not null must be valid for its count, and
//            what a call writes must not overlap its other arguments.
// Ownership  Arguments are borrowed for the call only. A handle that comes out of a call is the
//            caller's, and goes to its `_free` function once. Each keeps alive what it needs, so
//            handles may be freed in any order, on any thread, once no call is using them.
// Lists      A call with `capacity` and `count` copies a list out. If that does not fit, it sets
//            `count`, copies nothing and returns MW_ERROR_SHORT_BUFFER.
// Options    Zero the struct, then set `struct_size` to its sizeof. A field left at zero takes its
//            default. Later versions add fields at the end.
// Threads    Any call may be made from any thread, and on one handle from several at once. The
//            exception is mw_matcher: a call that finds it in use returns MW_ERROR_BUSY.

#ifndef MASKWRIGHT_H
#define MASKWRIGHT_H

// Generated from capi/src by `make header`. Do not edit.

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// The number in the soname. It changes only when a program built against an older header would
// break. New functions, constants and option fields leave it as it is.
#define MW_ABI_VERSION 1

// How a call went. Later versions may add codes.
typedef enum {
    // Success.
    MW_OK = 0,
    // A null pointer, invalid UTF-8, a token or row out of range, or an unknown option.
    MW_ERROR_ARGUMENT = 1,
    // A list does not fit the buffer. `count` says how long it is.
    MW_ERROR_SHORT_BUFFER = 2,
    // The tokenizer cannot be read or used.
    MW_ERROR_VOCABULARY = 3,
    // The grammar is malformed, matches nothing, or asks for what cannot be enforced.
    MW_ERROR_GRAMMAR = 4,
    // The request went past one of the limits. A matcher stays failed; all else carries on.
    MW_ERROR_LIMIT = 5,
    // The matcher is in use by another call, or is given twice in a batch.
    MW_ERROR_BUSY = 6,
    // A bug in the library. A matcher that met it can only be freed; all else carries on.
    MW_ERROR_PANIC = 7,
} mw_result;

// The type of a logit.
typedef enum {
    // float
    MW_DTYPE_F32 = 0,
    // IEEE 754 half precision.
    MW_DTYPE_F16 = 1,
    // bfloat16
    MW_DTYPE_BF16 = 2,
    // double
    MW_DTYPE_F64 = 3,
} mw_dtype;

// Whether an object may have keys that its schema does not declare.
typedef enum {
    // MW_EXTRA_KEYS_FORBID for structural tags and tools, and otherwise MW_EXTRA_KEYS_SCHEMA.
    MW_EXTRA_KEYS_DEFAULT = 0,
    // As the specification says.
    MW_EXTRA_KEYS_SCHEMA = 1,
    // An object that lists properties and says nothing of others gets no others.
    MW_EXTRA_KEYS_FORBID = 2,
} mw_extra_keys;

// The order of an object's keys.
typedef enum {
    // As declared. Once the required keys are out, any unused key may follow.
    MW_KEY_ORDER_SCHEMA = 0,
    // Any order, still with the required keys and with no repeats.
    MW_KEY_ORDER_ANY = 1,
} mw_key_order;

// What to do with a constraint that cannot be enforced.
typedef enum {
    // Refuse the schema.
    MW_ON_UNSUPPORTED_REFUSE = 0,
    // Enforce the rest; mw_grammar_relaxed lists what was dropped.
    MW_ON_UNSUPPORTED_RELAX = 1,
} mw_on_unsupported;

// OpenAI's `tool_choice`.
typedef enum {
    // Free text, with calls in it or none.
    MW_TOOL_CHOICE_AUTO = 0,
    // Free text with no call.
    MW_TOOL_CHOICE_NONE = 1,
    // A call at least, and nothing but calls.
    MW_TOOL_CHOICE_REQUIRED = 2,
    // One call of the tool `name`.
    MW_TOOL_CHOICE_NAMED = 3,
} mw_tool_choice;

// How a family of models writes a call.
typedef enum {
    // Hermes, Qwen 2.5 and Qwen 3.
    MW_TOOL_FORMAT_HERMES = 0,
    // Llama 3.
    MW_TOOL_FORMAT_LLAMA = 1,
    // Qwen 3 Coder and Qwen 3.5.
    MW_TOOL_FORMAT_QWEN_XML = 2,
    // GLM 4.7.
    MW_TOOL_FORMAT_GLM = 3,
    // Mistral from tokenizer version 13.
    MW_TOOL_FORMAT_MISTRAL = 4,
} mw_tool_format;

// The whitespace between JSON tokens.
typedef enum {
    // Any JSON whitespace, up to `max_whitespace` bytes in a run.
    MW_WHITESPACE_FLEXIBLE = 0,
    // None at all.
    MW_WHITESPACE_COMPACT = 1,
    // One space after each comma and colon.
    MW_WHITESPACE_SPACED = 2,
    // Each item on its own line, `indent` spaces further in at each level.
    MW_WHITESPACE_INDENTED = 3,
} mw_whitespace;

// What a matcher's `capture` rules had matched at one moment.
typedef struct mw_captures mw_captures;

// A grammar that is ready for one vocabulary, and makes any number of matchers.
typedef struct mw_compiled_grammar mw_compiled_grammar;

// Compiles grammars for one vocabulary, and holds the caches that they share. Keep one for each
// model.
typedef struct mw_compiler mw_compiler;

// A checked grammar, ready to be compiled for any vocabulary.
typedef struct mw_grammar mw_grammar;

// Where one sequence is in a grammar. It takes one call at a time.
typedef struct mw_matcher mw_matcher;

// The tokens of one model.
typedef struct mw_vocabulary mw_vocabulary;

// Why a call failed. Later versions add fields at the end.
typedef struct {
    // What the call returned.
    mw_result code;
    // A sentence for people, in UTF-8, with the place in it.
    const char *message;
    // The JSON pointer of a fault in a schema or a tag, or null.
    const char *pointer;
    // The line of a fault in a grammar's text, from 1; or 0.
    size_t line;
    // The character in that line, from 1; or 0.
    size_t column;
    // The name of the field of mw_limits that was passed, or null.
    const char *limit;
    // What that limit was set to.
    uint64_t limit_value;
} mw_error;

// Bytes with their length, and with no need for a final NUL. They are UTF-8 unless the call says
// otherwise.
typedef struct {
    const char *data;
    size_t size;
} mw_str;

// What one token id stands for.
typedef struct {
    // Its index in the logits.
    uint32_t id;
    // Whether it is a control token, which is masked unless a grammar names it.
    bool is_special;
    // Its bytes, which need not be whole UTF-8; or the name of a special token.
    mw_str text;
} mw_token;

// Splits `text` into tokens as the model would see it in the middle of an output, with no special
// token. Returns their number, or SIZE_MAX if it fails, and then no token is forced. It may run on
// several threads at once, and must not throw or jump out.
typedef size_t (*mw_encode_fn)(void *user_data, mw_str text, uint32_t *tokens, size_t capacity);

// Options for a vocabulary.
typedef struct {
    // sizeof(mw_vocabulary_options)
    size_t struct_size;
    // The width of the logits, where it is more than the number of tokens.
    size_t size;
    // The tokens that end an output. If null, the special tokens with the usual names, such as
    // `</s>` and `<|im_end|>`.
    const uint32_t *stop_tokens;
    // The length of `stop_tokens`.
    size_t stop_token_count;
    // Tokens to add or replace, such as the special ones that a tiktoken file lacks.
    const mw_token *added_tokens;
    // The length of `added_tokens`.
    size_t added_token_count;
    // Whether decoding drops a space that starts the first token, as SentencePiece does. A
    // tokenizer's file says so itself.
    bool drops_leading_space;
    // The regex of a tiktoken encoding, to encode forced text as that does.
    mw_str pattern;
    // Encodes forced text. Without it or a tokenizer's file, the longest token is taken each time.
    mw_encode_fn encode;
    // Passed to `encode` and `release`.
    void *user_data;
    // Called once, on any thread, when the last handle that needs `user_data` is freed, or before a
    // call that fails returns. It is not called if `struct_size` is refused.
    void (*release)(void *user_data);
} mw_vocabulary_options;

// Options: what one grammar or one sequence may cost.
typedef struct {
    // sizeof(mw_limits)
    size_t struct_size;
    // The size of a grammar's text, in bytes.
    uint64_t grammar_bytes;
    // How deeply a grammar's text may nest.
    uint64_t nesting;
    // Units of work to check and normalise one grammar.
    uint64_t compile_work;
    // Units of work to accept one token or to compute one mask.
    uint64_t step_work;
    // Bytes of parser states and masks that are kept for one grammar.
    uint64_t grammar_memory;
    // Bytes that one compiler keeps for all its grammars together.
    uint64_t cache_bytes;
} mw_limits;

// A document that `$ref` may name.
typedef struct {
    // Its URI.
    mw_str uri;
    // Its JSON text.
    mw_str schema;
} mw_resource;

// Options for a grammar. All but `limits` concern JSON, and apply to schemas, tags and tools.
typedef struct {
    // sizeof(mw_grammar_options)
    size_t struct_size;
    // What checking the grammar may cost.
    const mw_limits *limits;
    // An mw_key_order.
    uint32_t key_order;
    // An mw_extra_keys.
    uint32_t extra_keys;
    // An mw_on_unsupported.
    uint32_t on_unsupported;
    // An mw_whitespace.
    uint32_t whitespace;
    // For flexible whitespace; 64 by default.
    uint32_t max_whitespace;
    // For indented whitespace.
    uint32_t indent;
    // For whitespace that is not flexible: a comma, with any whitespace around it.
    mw_str item_separator;
    // For whitespace that is not flexible: a colon, with any whitespace around it.
    mw_str key_separator;
    // Other documents that `$ref` may name. Nothing is fetched.
    const mw_resource *resources;
    // The length of `resources`.
    size_t resource_count;
} mw_grammar_options;

// Options: how tools are called, and which of them.
typedef struct {
    // sizeof(mw_tool_options)
    size_t struct_size;
    // An mw_tool_format.
    uint32_t format;
    // An mw_tool_choice.
    uint32_t choice;
    // Whether an output may hold one call at most; OpenAI's `parallel_tool_calls`, negated.
    bool single_call;
    // The tool for MW_TOOL_CHOICE_NAMED.
    mw_str name;
} mw_tool_options;

// Options for a matcher.
typedef struct {
    // sizeof(mw_matcher_options)
    size_t struct_size;
    // The tokens that end an output. If null, those of the vocabulary.
    const uint32_t *stop_tokens;
    // The length of `stop_tokens`.
    size_t stop_token_count;
    // Whether a space that starts the first token is text, though the vocabulary drops it.
    bool keep_leading_space;
    // Guarantees a complete output within so many tokens, the stop token included. 0 is no budget.
    size_t max_tokens;
} mw_matcher_options;

// Masks in the caller's memory, one a row.
typedef struct {
    // The first word of the first row.
    uint32_t *data;
    // The number of rows.
    size_t rows;
    // The words in a row.
    size_t width;
    // The words from one row's start to the next, or 0 for `width`.
    size_t stride;
} mw_bitmask;

// Logits in the caller's CPU memory, one sequence a row.
typedef struct {
    // The first logit of the first row.
    void *data;
    // The number of rows.
    size_t rows;
    // The logits in a row.
    size_t width;
    // The logits from one row's start to the next, or 0 for `width`.
    size_t stride;
    // An mw_dtype.
    uint32_t dtype;
} mw_logits;

// One match of a `capture` rule.
typedef struct {
    // The capture's name.
    mw_str name;
    // The bytes that it matched.
    mw_str text;
} mw_capture;

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// The MW_ABI_VERSION of the library that is loaded.
uint32_t mw_abi_version(void);

// The release of the library that is loaded, such as "0.1.0". The string is static.
const char *mw_version(void);

// This thread's last failure, or null if it has had none. The library owns it, and it is valid
// until the next call fails on this thread.
const mw_error *mw_last_error(void);

// Reads a Hugging Face `tokenizer.json`, a Mistral `tekken.json`, a SentencePiece model or a
// tiktoken file of ranks.
mw_result mw_vocabulary_from_file(mw_str path,
                                  const mw_vocabulary_options *options,
                                  mw_vocabulary **out);

// As mw_vocabulary_from_file, from the bytes of the file.
mw_result mw_vocabulary_from_memory(mw_str contents,
                                    const mw_vocabulary_options *options,
                                    mw_vocabulary **out);

// Indexes `tokens`, which may come in any order. An id that is left out is never allowed.
mw_result mw_vocabulary_from_tokens(const mw_token *tokens,
                                    size_t token_count,
                                    const mw_vocabulary_options *options,
                                    mw_vocabulary **out);

// Does nothing with null.
void mw_vocabulary_free(mw_vocabulary *vocabulary);

// The width of the logits.
mw_result mw_vocabulary_size(const mw_vocabulary *vocabulary, size_t *out);

// The number of 32-bit words in one mask. Token `t` is bit `t % 32` of word `t / 32`.
mw_result mw_vocabulary_mask_words(const mw_vocabulary *vocabulary, size_t *out);

// Whether decoding drops a space that starts the first token.
mw_result mw_vocabulary_drops_leading_space(const mw_vocabulary *vocabulary, bool *out);

// What `id` stands for. The text is empty for padding, and valid until this handle is freed.
mw_result mw_vocabulary_token(const mw_vocabulary *vocabulary, uint32_t id, mw_token *out);

// The tokens that end an output, unless a matcher is given others.
mw_result mw_vocabulary_stop_tokens(const mw_vocabulary *vocabulary,
                                    uint32_t *out,
                                    size_t capacity,
                                    size_t *count);

// The ids of the special tokens, in order.
mw_result mw_vocabulary_special_tokens(const mw_vocabulary *vocabulary,
                                       uint32_t *out,
                                       size_t capacity,
                                       size_t *count);

// The JSON values that a schema allows.
mw_result mw_grammar_json_schema(mw_str schema,
                                 const mw_grammar_options *options,
                                 mw_grammar **out);

// Any JSON value.
mw_result mw_grammar_json(const mw_grammar_options *options, mw_grammar **out);

// The strings that a regex matches in full.
mw_result mw_grammar_regex(mw_str regex, const mw_grammar_options *options, mw_grammar **out);

// Exactly one of `choices`, each taken as plain text.
mw_result mw_grammar_choice(const mw_str *choices,
                            size_t choice_count,
                            const mw_grammar_options *options,
                            mw_grammar **out);

// The language of the `root` rule of a grammar in GBNF, or in XGrammar's EBNF.
mw_result mw_grammar_gbnf(mw_str text, const mw_grammar_options *options, mw_grammar **out);

// The language of the `start` rule of a grammar in Lark.
mw_result mw_grammar_lark(mw_str text, const mw_grammar_options *options, mw_grammar **out);

// What a structural tag, as JSON text, describes.
mw_result mw_grammar_structural_tag(mw_str tag,
                                    const mw_grammar_options *options,
                                    mw_grammar **out);

// Calls of the tools in an OpenAI-style list, as JSON text.
mw_result mw_grammar_tools(mw_str tools,
                           const mw_tool_options *tool_options,
                           const mw_grammar_options *options,
                           mw_grammar **out);

// A new grammar: free text up to the first `end`, such as `</think>`, and right after it `grammar`.
mw_result mw_grammar_after_reasoning(const mw_grammar *grammar, mw_str end, mw_grammar **out);

// Does nothing with null.
void mw_grammar_free(mw_grammar *grammar);

// The constructor that reads its text, such as "json_schema" or "regex". The name is static.
mw_result mw_grammar_kind(const mw_grammar *grammar, mw_str *out);

// The text that it was made from. Choices are given as a JSON array, and reasoning is left out.
mw_result mw_grammar_text(const mw_grammar *grammar, char *out, size_t capacity, size_t *count);

// The constraints that MW_ON_UNSUPPORTED_RELAX dropped, valid until this handle is freed.
mw_result mw_grammar_relaxed(const mw_grammar *grammar,
                             mw_str *out,
                             size_t capacity,
                             size_t *count);

// What is narrowed, or is only an annotation, valid until this handle is freed.
mw_result mw_grammar_notes(const mw_grammar *grammar, mw_str *out, size_t capacity, size_t *count);

// Makes a compiler with empty caches.
mw_result mw_compiler_new(const mw_vocabulary *vocabulary,
                          const mw_limits *limits,
                          mw_compiler **out);

// Does nothing with null.
void mw_compiler_free(mw_compiler *compiler);

// Compiles `grammar`, or finds it in the cache.
mw_result mw_compiler_compile(const mw_compiler *compiler,
                              const mw_grammar *grammar,
                              mw_compiled_grammar **out);

// Checks a grammar and compiles it. A cache hit skips both, and equal calls in flight run once.
// `kind` names the constructor that would take `text` and `options`: "json_schema",
// "structural_tag", "regex", "gbnf" or "lark". The compiler's limits apply, so `options` gives none.
mw_result mw_compiler_compile_source(const mw_compiler *compiler,
                                     mw_str kind,
                                     mw_str text,
                                     const mw_grammar_options *options,
                                     mw_compiled_grammar **out);

// The bytes that the caches hold.
mw_result mw_compiler_memory_usage(const mw_compiler *compiler, size_t *out);

// Empties the caches. Compiled grammars and matchers go on working.
mw_result mw_compiler_clear_cache(const mw_compiler *compiler);

// A new handle to the grammar that was compiled.
mw_result mw_compiled_grammar_grammar(const mw_compiled_grammar *compiled, mw_grammar **out);

// Does nothing with null.
void mw_compiled_grammar_free(mw_compiled_grammar *compiled);

// Starts a sequence. A budget that is too small for any output is refused.
mw_result mw_matcher_new(const mw_compiled_grammar *compiled,
                         const mw_matcher_options *options,
                         mw_matcher **out);

// A matcher in the same state, with the same history, that goes its own way.
mw_result mw_matcher_fork(mw_matcher *matcher, mw_matcher **out);

// Does nothing with null.
void mw_matcher_free(mw_matcher *matcher);

// Sets the bit of each token that may come next, and clears all other bits of the `words` words.
// They must be at least mw_vocabulary_mask_words.
mw_result mw_matcher_fill_bitmask(mw_matcher *matcher, uint32_t *mask, size_t words);

// Takes `token` if the mask allows it, and says whether it did. If not, the state is as it was.
mw_result mw_matcher_accept(mw_matcher *matcher, uint32_t token, bool *out);

// How many of `tokens` would be accepted, one after another. Changes nothing.
mw_result mw_matcher_validate(mw_matcher *matcher,
                              const uint32_t *tokens,
                              size_t token_count,
                              size_t *out);

// How many of `bytes`, which need not be UTF-8, may come next. Changes nothing.
mw_result mw_matcher_validate_bytes(mw_matcher *matcher, mw_str bytes, size_t *out);

// Takes back the last `count` tokens, a stop token included.
mw_result mw_matcher_rollback(mw_matcher *matcher, size_t count);

// Takes back every token.
mw_result mw_matcher_reset(mw_matcher *matcher);

// Fails as the matcher did, if it has hit a limit.
mw_result mw_matcher_error(mw_matcher *matcher);

// Whether the output is complete, so that a stop token is allowed.
mw_result mw_matcher_can_stop(mw_matcher *matcher, bool *out);

// Whether a stop token has been accepted.
mw_result mw_matcher_is_stopped(mw_matcher *matcher, bool *out);

// Whether the budget removed a token that would have continued the value being written.
mw_result mw_matcher_was_cut_short(mw_matcher *matcher, bool *out);

// Whether the next mask is known already, so that filling it is only a copy.
mw_result mw_matcher_is_mask_cached(mw_matcher *matcher, bool *out);

// Tokens that can be accepted without asking the model. Changes nothing.
mw_result mw_matcher_forced_tokens(mw_matcher *matcher,
                                   uint32_t *out,
                                   size_t capacity,
                                   size_t *count);

// The bytes that every output goes on with. They may end inside a character. Changes nothing.
mw_result mw_matcher_forced_bytes(mw_matcher *matcher,
                                  char *out,
                                  size_t capacity,
                                  size_t *count);

// The bytes of which one may follow, once `after` is added to the output. Changes nothing.
mw_result mw_matcher_next_bytes(mw_matcher *matcher,
                                mw_str after,
                                char *out,
                                size_t capacity,
                                size_t *count);

// The tokens that have been accepted.
mw_result mw_matcher_tokens(mw_matcher *matcher,
                            uint32_t *out,
                            size_t capacity,
                            size_t *count);

// The text of the tokens that have been accepted. It may end inside a character.
mw_result mw_matcher_output(mw_matcher *matcher, char *out, size_t capacity, size_t *count);

// The tokens that end this output.
mw_result mw_matcher_stop_tokens(mw_matcher *matcher,
                                 uint32_t *out,
                                 size_t capacity,
                                 size_t *count);

// A new handle to the matcher's vocabulary.
mw_result mw_matcher_vocabulary(mw_matcher *matcher, mw_vocabulary **out);

// Writes the mask of `matchers[i]` to row `rows[i]`, or to row `i` if `rows` is null. A null
// matcher gets a row that allows everything. A long batch is shared with a few private threads.
//
// If a matcher fails, its row allows nothing, the other rows are filled, and the result is that of
// the first to fail. mw_matcher_error tells which did.
mw_result mw_fill_bitmasks(mw_matcher *const *matchers,
                           size_t count,
                           mw_bitmask bitmask,
                           const size_t *rows);

// Gives `tokens[i]` to `matchers[i]`, and sets `out[i]` to whether it was taken. A null matcher
// takes any token. One that fails takes none, and mw_matcher_error says why.
mw_result mw_accept_tokens(mw_matcher *const *matchers,
                           const uint32_t *tokens,
                           size_t count,
                           bool *out);

// Writes the present mask to `first_row`, and the mask after each of `tokens` to the rows that
// follow. Says how many tokens are allowed; the rows after the others allow everything. The
// matcher is left as it was.
mw_result mw_matcher_fill_draft(mw_matcher *matcher,
                                const uint32_t *tokens,
                                size_t token_count,
                                mw_bitmask bitmask,
                                size_t first_row,
                                size_t *out);

// Writes the present mask to `first_row`, and the mask after node `i` of a tree of drafts to row
// `first_row + 1 + i`. Node `i` is `tokens[i]`, and follows the earlier node `parents[i]`, or the
// present state if that is -1. Sets `out[i]` to whether the node's path is allowed; the rows of
// the others allow everything. The matcher is left as it was.
mw_result mw_matcher_fill_draft_tree(mw_matcher *matcher,
                                     const uint32_t *tokens,
                                     const int32_t *parents,
                                     size_t count,
                                     mw_bitmask bitmask,
                                     size_t first_row,
                                     bool *out);

// Sets to minus infinity each logit in row `r` whose bit in row `r` of the bitmask is clear or
// missing, for each `r` in `rows`, or for every row of the logits if `rows` is null.
mw_result mw_apply_bitmask(mw_logits logits,
                           mw_bitmask bitmask,
                           const size_t *rows,
                           size_t row_count);

// Parses the output again to find its captures. If that hits a limit, the matcher does not fail.
mw_result mw_matcher_captures(mw_matcher *matcher, mw_captures **out);

// The captures in the order in which their rules ended, valid until this handle is freed.
mw_result mw_captures_list(const mw_captures *captures,
                           mw_capture *out,
                           size_t capacity,
                           size_t *count);

// Does nothing with null.
void mw_captures_free(mw_captures *captures);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* MASKWRIGHT_H */
