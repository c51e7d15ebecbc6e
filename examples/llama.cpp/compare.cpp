// Times Maskwright's sampler beside llama.cpp's grammar sampler, on one GBNF grammar and the same
// logits. Both start cold. It fails if they would choose different tokens.

#include <ctime>
#include <numeric>

#include "model.hpp"
#include "sampler.hpp"

// This thread's CPU time in microseconds, which other programs on the machine do not add to.
static double now() {
    timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return time.tv_sec * 1e6 + time.tv_nsec / 1e3;
}

struct Contender {
    const char *name;
    llama_sampler_ptr sampler;
    std::vector<double> microseconds;

    // Masks the logits and accepts the best token. Picking it is not timed.
    llama_token step(const float *logits, llama_token size) {
        std::vector<llama_token_data> candidates(size);
        for (llama_token id = 0; id < size; id++) candidates[id] = {id, logits[id], 0};
        llama_token_data_array array{candidates.data(), candidates.size(), -1, false};

        const double began = now();
        llama_sampler_apply(sampler.get(), &array);
        const double applying = now() - began;
        const auto by_logit = [](const auto &a, const auto &b) { return a.logit < b.logit; };
        const llama_token best =
            std::max_element(candidates.begin(), candidates.end(), by_logit)->id;
        const double picked = now();
        llama_sampler_accept(sampler.get(), best);
        microseconds.push_back(applying + now() - picked);
        return best;
    }

    // Prints its line, and returns the mean.
    double report() {
        std::sort(microseconds.begin(), microseconds.end());
        const size_t count = microseconds.size();
        const double mean = std::accumulate(microseconds.begin(), microseconds.end(), 0.0) / count;
        std::printf("%-10s  mean %8.1f  median %8.1f  max %8.1f  us a token\n", name, mean,
                    microseconds[count / 2], microseconds.back());
        return mean;
    }
};

static void compare(Model &model, const std::string &gbnf, const char *question) {
    const maskwright::Compiler compiler(vocabulary_of(model.vocab()));
    const auto compiled = compiler.compile(maskwright::Grammar::gbnf(gbnf));
    Contender ours{"maskwright", make_sampler(compiled.matcher()), {}};
    Contender theirs{"llama.cpp", nullptr, {}};
    theirs.sampler.reset(llama_sampler_init_grammar(model.vocab(), gbnf.c_str(), "root"));
    if (!theirs.sampler) throw std::runtime_error("llama.cpp cannot read the grammar");

    const maskwright::Matcher &matcher = matcher_of(ours.sampler.get());
    const llama_token size = llama_vocab_n_tokens(model.vocab());
    std::vector<llama_token> pending = model.ask(question);
    while (!matcher.is_stopped() && ours.microseconds.size() < MAX_OUTPUT_TOKENS) {
        model.decode(pending);
        const float *logits = llama_get_logits_ith(model.context(), -1);
        pending = {ours.step(logits, size)};
        if (theirs.step(logits, size) != pending[0]) {
            throw std::runtime_error("the samplers part ways at " + matcher.output());
        }
    }
    std::printf("%s\n", matcher.output().c_str());
    const double their_mean = theirs.report(), our_mean = ours.report();
    std::printf("%.0f times as fast over %zu tokens\n", their_mean / our_mean,
                ours.microseconds.size());
}

int main(int count, char **arguments) { return run(count, arguments, "GRAMMAR.gbnf", compare); }
