// Has a model answer a question in JSON that fits a schema. Tokens that the schema forces skip
// sampling, and share a forward pass with the token before them.

#include "model.hpp"
#include "sampler.hpp"

static void generate(Model &model, const std::string &schema, const char *question) {
    // With one layout, the punctuation and the keys are all forced.
    maskwright::GrammarOptions layout;
    layout.whitespace = MW_WHITESPACE_SPACED;
    layout.extra_keys = MW_EXTRA_KEYS_FORBID;
    maskwright::MatcherOptions budget;
    budget.max_tokens = MAX_OUTPUT_TOKENS;
    const maskwright::Compiler compiler(vocabulary_of(model.vocab()));
    const auto compiled = compiler.compile(maskwright::Grammar::json_schema(schema, layout));

    const llama_sampler_ptr chain(llama_sampler_chain_init(llama_sampler_chain_default_params()));
    llama_sampler_chain_add(chain.get(), make_sampler(compiled.matcher(budget)).release());
    llama_sampler_chain_add(chain.get(), llama_sampler_init_greedy());
    maskwright::Matcher &matcher = matcher_of(llama_sampler_chain_get(chain.get(), 0));

    std::vector<llama_token> pending = model.ask(question);
    int passes = 0;
    for (; !matcher.is_stopped(); passes++) {
        for (const uint32_t token : matcher.forced_tokens()) {
            llama_sampler_accept(chain.get(), token);
            pending.push_back(token);
        }
        model.decode(pending);
        // This accepts the token too.
        pending = {llama_sampler_sample(chain.get(), model.context(), -1)};
    }
    std::printf("%s\n", matcher.output().c_str());
    std::fprintf(stderr, "%zu tokens in %d forward passes%s\n", matcher.tokens().size(), passes,
                 matcher.was_cut_short() ? ", cut short by the budget" : "");
}

int main(int count, char **arguments) { return run(count, arguments, "SCHEMA.json", generate); }
