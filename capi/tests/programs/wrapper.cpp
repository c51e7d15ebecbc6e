// The C++ wrapper, on one thread and on several.

#include <cmath>
#include <filesystem>
#include <fstream>
#include <future>
#include <maskwright.hpp>
#include <mutex>
#include <random>
#include <thread>

#include "fixture.h"

namespace mw = maskwright;

namespace {

mw::Vocabulary small_vocabulary(const mw::VocabularyOptions &options = {}) {
    mw_vocabulary *handle = nullptr;
    mw::check(new_vocabulary(&options, &handle));
    return mw::Vocabulary(handle);
}

mw::Matcher start(const mw::Grammar &grammar, const mw::VocabularyOptions &options = {}) {
    return mw::Compiler(small_vocabulary(options)).compile(grammar).matcher();
}

template <class Call> mw::Error error_of(Call call) {
    try {
        call();
    } catch (const mw::Error &error) {
        return error;
    }
    throw std::logic_error("nothing was thrown");
}

void test_vocabularies(const std::filesystem::path &folder) {
    const std::string ranks = "YQ== 0\nYg== 1\n", path = folder / "ranks.tiktoken";
    std::ofstream(path) << ranks;
    const mw_token end{2, true, mw::str("</s>")};
    mw::VocabularyOptions options;
    options.added_tokens = &end;
    options.added_token_count = 1;
    options.pattern = mw::str(".");
    const auto read = mw::Vocabulary::from_file(path, options);
    CHECK(read.size() == 3 && read.mask_words() == 1 && mw::view(read.token(1).text) == "b");
    CHECK(mw::Vocabulary::from_memory(ranks, options).stop_tokens() == mw::Tokens{2});
    const auto listed = mw::Vocabulary::from_tokens({end, {0, false, mw::str("a")}});
    CHECK(listed.special_tokens() == mw::Tokens{2} && !listed.drops_leading_space());
}

void test_grammars() {
    const std::string tag =
        R"({"type": "structural_tag", "format": {"type": "const_string", "value": "t"}})";
    CHECK(start(mw::Grammar::json_schema(R"({"const": null})")).validate_bytes("nul!") == 3);
    CHECK(start(mw::Grammar::json()).validate_bytes("[}") == 1);
    CHECK(start(mw::Grammar::choice({"ab", "ac"})).next_bytes("a") == "bc");
    CHECK(start(mw::Grammar::gbnf(R"(root ::= "g")")).forced_bytes() == "g");
    CHECK(start(mw::Grammar::lark(R"(start: "l")")).forced_bytes() == "l");
    CHECK(start(mw::Grammar::structural_tag(tag)).forced_bytes() == "t");
    const auto compiled =
        mw::Compiler(small_vocabulary()).compile(mw::Grammar::json_schema(R"({"format": "hue"})"));
    CHECK(compiled.grammar().relaxed().empty());
    CHECK(compiled.grammar().notes().at(0).find("hue") != std::string::npos);
}

void test_compile_source() {
    mw::Limits limits;
    limits.grammar_bytes = 20;
    const mw::Compiler compiler(small_vocabulary(), limits);
    mw::GrammarOptions options;
    options.whitespace = MW_WHITESPACE_COMPACT;
    const auto compiled = compiler.compile_source("json_schema", R"({"const": [[], []]})", options);
    CHECK(compiled.grammar().kind() == "json_schema");
    CHECK(compiled.matcher().forced_bytes() == "[[],[]]");
    CHECK(compiler.compile_source("regex", "ab?").matcher().forced_bytes() == "a");

    const auto failure = [&](const char *kind, const std::string &source) {
        return error_of([&] { compiler.compile_source(kind, source, options); }).code;
    };
    CHECK(failure("regex", "a(") == MW_ERROR_GRAMMAR);
    CHECK(failure("regex", std::string(21, 'a')) == MW_ERROR_LIMIT);
    CHECK(failure("yaml", "a") == MW_ERROR_ARGUMENT);
    options.limits = &limits;
    CHECK(failure("regex", "a") == MW_ERROR_ARGUMENT);
}

void test_tools_reasoning_and_captures() {
    mw::ToolOptions options;
    options.format = MW_TOOL_FORMAT_MISTRAL;
    options.choice = MW_TOOL_CHOICE_REQUIRED;
    const std::string list = R"([{"type": "function", "function": {"name": "f"}}])";
    const mw::Grammar tools = mw::Grammar::tools(list, options);
    CHECK(tools.kind() == "tools" && tools.text() == list);
    CHECK(start(tools.after_reasoning()).next_bytes("Hm.</think>") == "[");

    mw::Matcher matcher =
        start(mw::Grammar::lark("start: number \"!\"\nnumber[capture]: /[0-9]+/"));
    CHECK(accept_text(matcher.get(), "42!"));
    const auto captures = matcher.captures();
    CHECK(captures.size() == 1 && captures[0].first == "number" && captures[0].second == "42");
}

void test_matcher() {
    mw::Matcher matcher = start(mw::Grammar::regex("yesx{40}"));
    CHECK(matcher.forced_bytes() == "yes" + std::string(40, 'x'));
    CHECK(matcher.validate({YES, 'x', 'y'}) == 2 && !matcher.accept('x'));
    const mw::Tokens forced = matcher.forced_tokens();
    for (uint32_t token : forced) CHECK(matcher.accept(token));
    CHECK(matcher.can_stop() && matcher.tokens() == forced);
    mw::Matcher fork = matcher.fork();
    CHECK(fork.accept(fork.stop_tokens().at(0)) && fork.is_stopped() && !fork.was_cut_short());
    matcher.rollback(40);
    CHECK(matcher.output() == "yes" && matcher.vocabulary().size() == TOKENS);
    matcher.reset();
    matcher.throw_if_failed();
    CHECK(matcher.output().empty());
}

void test_rows() {
    mw::Matcher matcher = start(mw::Grammar::regex("ab"));
    uint32_t masks[3][WORDS] = {};
    float logits[3][TOKENS] = {};
    const mw_bitmask bitmask{masks[0], 3, WORDS, 0};
    const mw_logits all_logits{logits, 3, TOKENS, 0, MW_DTYPE_F32};
    CHECK(matcher.fill_draft({'a', 'a'}, bitmask) == 1);
    CHECK(matcher.fill_draft_tree({'b', 'a'}, {-1, -1}, bitmask) ==
          std::vector<bool>({false, true}));
    mw::fill_bitmasks({matcher.get()}, bitmask, {1});
    CHECK(matcher.is_mask_cached());
    mw::apply_bitmask(all_logits, bitmask, {});
    mw::apply_bitmask(all_logits, bitmask, {1});
    CHECK(logits[0]['b'] == 0 && logits[1]['a'] == 0 && std::isinf(logits[1]['b']));
    CHECK(mw::accept_tokens({matcher.get(), nullptr}, {'a', 'z'}) == std::vector<bool>(2, true));
    mw::fill_bitmasks({matcher.get()}, bitmask);
    mw::apply_bitmask(all_logits, bitmask);
    CHECK(logits[0]['b'] == 0 && std::isinf(logits[0]['a']));
    CHECK(error_of([&] { mw::accept_tokens({matcher.get()}, {}); }).code == MW_ERROR_ARGUMENT);
}

void test_errors() {
    const mw::Error unclosed = error_of([] { mw::Grammar::regex("a("); });
    CHECK(unclosed.code == MW_ERROR_GRAMMAR && unclosed.line == 1 && !unclosed.limit);
    mw::Matcher moved = start(mw::Grammar::json());
    const mw::Matcher owner = std::move(moved);
    CHECK(error_of([&] { moved.reset(); }).code == MW_ERROR_ARGUMENT);

    mw::VocabularyOptions options;
    mw::set_encoder(options,
                    [](std::string_view) -> mw::Tokens { throw std::runtime_error("no"); });
    mw::Matcher matcher = start(mw::Grammar::regex("yes[01]"), options);
    CHECK(matcher.forced_tokens().empty() && matcher.accept(YES));
}

// The masks along a seeded random walk.
std::vector<uint32_t> walk(const mw::Compiler &compiler, unsigned seed) {
    const auto schema =
        R"({"type": "array", "items": {"enum": ["yes", )" + std::to_string(seed % 3) + "]}}";
    mw::Matcher matcher = compiler.compile(mw::Grammar::json_schema(schema)).matcher();
    std::minstd_rand random(seed + 1);
    std::vector<uint32_t> masks;
    for (int step = 0; step < 30; step++) {
        uint32_t mask[WORDS], token;
        matcher.fill_bitmask(mask, WORDS);
        do token = random() % TOKENS;
        while (!allows(mask, token));
        CHECK(matcher.accept(token));
        masks.insert(masks.end(), mask, mask + WORDS);
    }
    return masks;
}

void test_threads_share_a_compiler() {
    const mw::Vocabulary vocabulary = small_vocabulary();
    const mw::Compiler shared(vocabulary);
    std::vector<std::thread> threads;
    for (unsigned thread = 0; thread < 4; thread++) {
        threads.emplace_back([&, thread] {
            const std::string rule = "missing" + std::to_string(thread);
            error_of([&] { mw::Grammar::gbnf("root ::= " + rule); });
            for (unsigned seed = thread * 8; seed < thread * 8 + 8; seed++) {
                CHECK(walk(shared, seed) == walk(mw::Compiler(vocabulary), seed));
                if (seed % 8 == 3) shared.clear_cache();
            }
            CHECK(strstr(mw_last_error()->message, rule.c_str()));
        });
    }
    for (auto &thread : threads) thread.join();
    walk(shared, 0);
    CHECK(shared.memory_usage() > 0);
}

// The encoder holds one thread inside a call while the other tries the same matcher.
void test_a_matcher_takes_one_call_at_a_time() {
    std::promise<void> entered, tried;
    std::once_flag once;
    mw::VocabularyOptions options;
    mw::set_encoder(options, [&](std::string_view bytes) {
        std::call_once(once, [&] {
            entered.set_value();
            tried.get_future().wait();
        });
        return mw::Tokens(bytes.begin(), bytes.end());
    });
    mw::Matcher matcher = start(mw::Grammar::regex("abc"), options);
    auto forced = std::async(std::launch::async, [&] { return matcher.forced_tokens(); });
    CHECK(entered.get_future().wait_for(std::chrono::minutes(1)) == std::future_status::ready);
    CHECK(error_of([&] { matcher.accept('a'); }).code == MW_ERROR_BUSY);
    tried.set_value();
    CHECK(forced.get() == mw::Tokens({'a', 'b', 'c'}) && matcher.accept('a'));
}

} // namespace

int main(int, char **arguments) {
    test_vocabularies(std::filesystem::path(arguments[0]).parent_path());
    test_grammars();
    test_compile_source();
    test_tools_reasoning_and_captures();
    test_matcher();
    test_rows();
    test_errors();
    test_threads_share_a_compiler();
    test_a_matcher_takes_one_call_at_a_time();
}
