// Maskwright for C++17: each class owns one handle of maskwright.h, and each failure is thrown as
// maskwright::Error. That header says what the calls do, and which are safe across threads.

#ifndef MASKWRIGHT_HPP
#define MASKWRIGHT_HPP

#include <algorithm>
#include <functional>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "maskwright.h"

namespace maskwright {

using Tokens = std::vector<uint32_t>;

// A copy of an mw_error.
class Error : public std::runtime_error {
public:
    explicit Error(const mw_error &error)
        : std::runtime_error(error.message), code(error.code), line(error.line),
          column(error.column), limit_value(error.limit_value) {
        if (error.pointer) pointer = error.pointer;
        if (error.limit) limit = error.limit;
    }

    mw_result code;
    std::optional<std::string> pointer;
    size_t line;
    size_t column;
    std::optional<std::string> limit;
    uint64_t limit_value;
};

// Throws unless a call of maskwright.h succeeded.
inline void check(mw_result result) {
    if (result == MW_OK) return;
    const mw_error *last = mw_last_error();
    throw Error(last ? *last : mw_error{result, "a call failed", nullptr, 0, 0, nullptr, 0});
}

// Views; neither copies the text.
inline mw_str str(std::string_view text) { return {text.data(), text.size()}; }
inline std::string_view view(mw_str text) { return {text.data, text.size}; }

// An option struct with its defaults and its struct_size set.
template <class Struct> struct Options : Struct {
    Options() : Struct{} { this->struct_size = sizeof(Struct); }
};

using Limits = Options<mw_limits>;
using VocabularyOptions = Options<mw_vocabulary_options>;
using GrammarOptions = Options<mw_grammar_options>;
using ToolOptions = Options<mw_tool_options>;
using MatcherOptions = Options<mw_matcher_options>;

namespace detail {

// Calls a function with one output.
template <class T, class Function, class... Arguments>
T answer(Function function, Arguments... arguments) {
    T out{};
    check(function(arguments..., &out));
    return out;
}

// Calls a function that copies a list out, again if the list is long.
template <class List, class Function, class... Arguments>
List list(Function function, Arguments... arguments) {
    List items(32, typename List::value_type{});
    for (;;) {
        size_t count = 0;
        const mw_result result = function(arguments..., items.data(), items.size(), &count);
        if (result != MW_ERROR_SHORT_BUFFER) check(result);
        items.resize(count);
        if (result == MW_OK) return items;
    }
}

// Calls a function that sets `count` flags.
template <class Function, class... Arguments>
std::vector<bool> flags(size_t count, Function function, Arguments... arguments) {
    const auto out = std::make_unique<bool[]>(count);
    check(function(arguments..., out.get()));
    return std::vector<bool>(out.get(), out.get() + count);
}

// C takes one count for two arrays, so it cannot see that they differ.
inline void check_lengths(size_t first, size_t second, const char *message) {
    if (first != second) throw Error({MW_ERROR_ARGUMENT, message, nullptr, 0, 0, nullptr, 0});
}

template <class T, void (*Free)(T *)> class Handle {
public:
    // Takes ownership.
    explicit Handle(T *handle) : handle_(handle) {}

    // For calls of maskwright.h. It is null after a move.
    T *get() const { return handle_.get(); }

private:
    struct Deleter {
        void operator()(T *handle) const { Free(handle); }
    };
    std::unique_ptr<T, Deleter> handle_;
};

} // namespace detail

// Makes `options` encode forced text with `encoder`, which may throw and must be thread-safe. Pass
// them to exactly one of Vocabulary's constructors, which takes the encoder over.
inline void set_encoder(VocabularyOptions &options,
                        std::function<Tokens(std::string_view)> encoder) {
    using Encoder = decltype(encoder);
    options.user_data = new Encoder(std::move(encoder));
    options.release = [](void *data) { delete static_cast<Encoder *>(data); };
    options.encode = [](void *data, mw_str text, uint32_t *out, size_t capacity) -> size_t {
        try {
            const Tokens tokens = (*static_cast<Encoder *>(data))(view(text));
            std::copy_n(tokens.begin(), std::min(tokens.size(), capacity), out);
            return tokens.size();
        } catch (...) {
            return SIZE_MAX;
        }
    };
}

class Vocabulary : public detail::Handle<mw_vocabulary, mw_vocabulary_free> {
public:
    using Handle::Handle;

    static Vocabulary from_file(std::string_view path, const VocabularyOptions &options = {}) {
        return make(mw_vocabulary_from_file, str(path), &options);
    }
    static Vocabulary from_memory(std::string_view contents,
                                  const VocabularyOptions &options = {}) {
        return make(mw_vocabulary_from_memory, str(contents), &options);
    }
    static Vocabulary from_tokens(const std::vector<mw_token> &tokens,
                                  const VocabularyOptions &options = {}) {
        return make(mw_vocabulary_from_tokens, tokens.data(), tokens.size(), &options);
    }

    size_t size() const { return detail::answer<size_t>(mw_vocabulary_size, get()); }
    size_t mask_words() const { return detail::answer<size_t>(mw_vocabulary_mask_words, get()); }
    bool drops_leading_space() const {
        return detail::answer<bool>(mw_vocabulary_drops_leading_space, get());
    }
    mw_token token(uint32_t id) const {
        return detail::answer<mw_token>(mw_vocabulary_token, get(), id);
    }
    Tokens stop_tokens() const { return detail::list<Tokens>(mw_vocabulary_stop_tokens, get()); }
    Tokens special_tokens() const {
        return detail::list<Tokens>(mw_vocabulary_special_tokens, get());
    }

private:
    template <class... Call> static Vocabulary make(Call... call) {
        return Vocabulary(detail::answer<mw_vocabulary *>(call...));
    }
};

class Grammar : public detail::Handle<mw_grammar, mw_grammar_free> {
public:
    using Handle::Handle;

    static Grammar json_schema(std::string_view schema, const GrammarOptions &options = {}) {
        return make(mw_grammar_json_schema, str(schema), &options);
    }
    static Grammar json(const GrammarOptions &options = {}) {
        return make(mw_grammar_json, &options);
    }
    static Grammar regex(std::string_view regex, const GrammarOptions &options = {}) {
        return make(mw_grammar_regex, str(regex), &options);
    }
    static Grammar choice(const std::vector<std::string> &choices,
                          const GrammarOptions &options = {}) {
        std::vector<mw_str> views(choices.size());
        std::transform(choices.begin(), choices.end(), views.begin(), str);
        return make(mw_grammar_choice, views.data(), views.size(), &options);
    }
    static Grammar gbnf(std::string_view text, const GrammarOptions &options = {}) {
        return make(mw_grammar_gbnf, str(text), &options);
    }
    static Grammar lark(std::string_view text, const GrammarOptions &options = {}) {
        return make(mw_grammar_lark, str(text), &options);
    }
    static Grammar structural_tag(std::string_view tag, const GrammarOptions &options = {}) {
        return make(mw_grammar_structural_tag, str(tag), &options);
    }
    static Grammar tools(std::string_view tools, const ToolOptions &tool_options = {},
                         const GrammarOptions &options = {}) {
        return make(mw_grammar_tools, str(tools), &tool_options, &options);
    }
    Grammar after_reasoning(std::string_view end = "</think>") const {
        return make(mw_grammar_after_reasoning, get(), str(end));
    }

    std::string_view kind() const { return view(detail::answer<mw_str>(mw_grammar_kind, get())); }
    std::string text() const { return detail::list<std::string>(mw_grammar_text, get()); }
    std::vector<std::string> relaxed() const { return texts(mw_grammar_relaxed); }
    std::vector<std::string> notes() const { return texts(mw_grammar_notes); }

private:
    template <class... Call> static Grammar make(Call... call) {
        return Grammar(detail::answer<mw_grammar *>(call...));
    }

    template <class Function> std::vector<std::string> texts(Function function) const {
        const auto views = detail::list<std::vector<mw_str>>(function, get());
        std::vector<std::string> texts(views.size());
        std::transform(views.begin(), views.end(), texts.begin(), view);
        return texts;
    }
};

class Matcher : public detail::Handle<mw_matcher, mw_matcher_free> {
public:
    using Handle::Handle;

    void fill_bitmask(uint32_t *mask, size_t words) {
        check(mw_matcher_fill_bitmask(get(), mask, words));
    }
    bool accept(uint32_t token) { return detail::answer<bool>(mw_matcher_accept, get(), token); }
    size_t validate(const Tokens &tokens) {
        return detail::answer<size_t>(mw_matcher_validate, get(), tokens.data(), tokens.size());
    }
    size_t validate_bytes(std::string_view bytes) {
        return detail::answer<size_t>(mw_matcher_validate_bytes, get(), str(bytes));
    }
    void rollback(size_t count = 1) { check(mw_matcher_rollback(get(), count)); }
    void reset() { check(mw_matcher_reset(get())); }
    Matcher fork() const { return Matcher(detail::answer<mw_matcher *>(mw_matcher_fork, get())); }

    Tokens forced_tokens() { return detail::list<Tokens>(mw_matcher_forced_tokens, get()); }
    std::string forced_bytes() { return detail::list<std::string>(mw_matcher_forced_bytes, get()); }
    std::string next_bytes(std::string_view after = {}) {
        return detail::list<std::string>(mw_matcher_next_bytes, get(), str(after));
    }

    size_t fill_draft(const Tokens &tokens, mw_bitmask bitmask, size_t first_row = 0) {
        return detail::answer<size_t>(mw_matcher_fill_draft, get(), tokens.data(), tokens.size(),
                                      bitmask, first_row);
    }
    std::vector<bool> fill_draft_tree(const Tokens &tokens, const std::vector<int32_t> &parents,
                                      mw_bitmask bitmask, size_t first_row = 0) {
        detail::check_lengths(tokens.size(), parents.size(), "each token needs one parent");
        return detail::flags(tokens.size(), mw_matcher_fill_draft_tree, get(), tokens.data(),
                             parents.data(), tokens.size(), bitmask, first_row);
    }

    bool can_stop() const { return detail::answer<bool>(mw_matcher_can_stop, get()); }
    bool is_stopped() const { return detail::answer<bool>(mw_matcher_is_stopped, get()); }
    bool was_cut_short() const { return detail::answer<bool>(mw_matcher_was_cut_short, get()); }
    bool is_mask_cached() const { return detail::answer<bool>(mw_matcher_is_mask_cached, get()); }
    void throw_if_failed() const { check(mw_matcher_error(get())); }

    Tokens tokens() const { return detail::list<Tokens>(mw_matcher_tokens, get()); }
    std::string output() const { return detail::list<std::string>(mw_matcher_output, get()); }
    Tokens stop_tokens() const { return detail::list<Tokens>(mw_matcher_stop_tokens, get()); }
    // Each capture's name and text.
    std::vector<std::pair<std::string, std::string>> captures() const {
        const detail::Handle<mw_captures, mw_captures_free> all(
            detail::answer<mw_captures *>(mw_matcher_captures, get()));
        std::vector<std::pair<std::string, std::string>> pairs;
        for (auto [name, text] :
             detail::list<std::vector<mw_capture>>(mw_captures_list, all.get())) {
            pairs.emplace_back(view(name), view(text));
        }
        return pairs;
    }
    Vocabulary vocabulary() const {
        return Vocabulary(detail::answer<mw_vocabulary *>(mw_matcher_vocabulary, get()));
    }
};

class CompiledGrammar : public detail::Handle<mw_compiled_grammar, mw_compiled_grammar_free> {
public:
    using Handle::Handle;

    Matcher matcher(const MatcherOptions &options = {}) const {
        return Matcher(detail::answer<mw_matcher *>(mw_matcher_new, get(), &options));
    }
    Grammar grammar() const {
        return Grammar(detail::answer<mw_grammar *>(mw_compiled_grammar_grammar, get()));
    }
};

class Compiler : public detail::Handle<mw_compiler, mw_compiler_free> {
public:
    using Handle::Handle;

    explicit Compiler(const Vocabulary &vocabulary, const Limits &limits = {})
        : Handle(detail::answer<mw_compiler *>(mw_compiler_new, vocabulary.get(), &limits)) {}

    CompiledGrammar compile(const Grammar &grammar) const {
        return CompiledGrammar(
            detail::answer<mw_compiled_grammar *>(mw_compiler_compile, get(), grammar.get()));
    }
    CompiledGrammar compile_source(std::string_view kind, std::string_view text,
                                   const GrammarOptions &options = {}) const {
        return CompiledGrammar(detail::answer<mw_compiled_grammar *>(
            mw_compiler_compile_source, get(), str(kind), str(text), &options));
    }
    size_t memory_usage() const { return detail::answer<size_t>(mw_compiler_memory_usage, get()); }
    void clear_cache() const { check(mw_compiler_clear_cache(get())); }
};

// A batch holds each sequence's Matcher::get(), or null for one that has no grammar.
using Batch = std::vector<mw_matcher *>;

inline void fill_bitmasks(const Batch &batch, mw_bitmask bitmask) {
    check(mw_fill_bitmasks(batch.data(), batch.size(), bitmask, nullptr));
}
inline void fill_bitmasks(const Batch &batch, mw_bitmask bitmask, const std::vector<size_t> &rows) {
    detail::check_lengths(batch.size(), rows.size(), "each matcher needs one row");
    check(mw_fill_bitmasks(batch.data(), batch.size(), bitmask, rows.data()));
}

inline std::vector<bool> accept_tokens(const Batch &batch, const Tokens &tokens) {
    detail::check_lengths(batch.size(), tokens.size(), "each matcher needs one token");
    return detail::flags(batch.size(), mw_accept_tokens, batch.data(), tokens.data(), batch.size());
}

inline void apply_bitmask(mw_logits logits, mw_bitmask bitmask) {
    check(mw_apply_bitmask(logits, bitmask, nullptr, 0));
}
inline void apply_bitmask(mw_logits logits, mw_bitmask bitmask, const std::vector<size_t> &rows) {
    // An empty vector's data may be null, which would mean every row.
    if (!rows.empty()) check(mw_apply_bitmask(logits, bitmask, rows.data(), rows.size()));
}

} // namespace maskwright

#endif // MASKWRIGHT_HPP
