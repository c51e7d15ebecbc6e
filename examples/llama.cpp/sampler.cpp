#include "sampler.hpp"

#include <cmath>

#include "tokens.hpp"

namespace {

struct State {
    maskwright::Matcher matcher;
    std::vector<uint32_t> mask;
};

State &state_of(const llama_sampler *sampler) { return *static_cast<State *>(sampler->ctx); }

void apply(llama_sampler *sampler, llama_token_data_array *candidates) {
    State &state = state_of(sampler);
    state.matcher.fill_bitmask(state.mask.data(), state.mask.size());
    const uint32_t *mask = state.mask.data();
    // An earlier sampler may have sorted or dropped candidates, so go by id and not by position.
    std::for_each_n(candidates->data, candidates->size, [mask](llama_token_data &candidate) {
        const auto id = static_cast<uint32_t>(candidate.id);
        if (!(mask[id / 32] >> (id % 32) & 1)) candidate.logit = -INFINITY;
    });
    candidates->sorted = false;
}

void accept(llama_sampler *sampler, llama_token token) {
    if (!state_of(sampler).matcher.accept(static_cast<uint32_t>(token))) {
        throw std::runtime_error("the grammar does not allow token " + std::to_string(token));
    }
}

llama_sampler_i interface = [] {
    llama_sampler_i calls{};
    calls.name = [](const llama_sampler *) { return "maskwright"; };
    calls.apply = apply;
    calls.accept = accept;
    calls.reset = [](llama_sampler *sampler) { matcher_of(sampler).reset(); };
    calls.clone = [](const llama_sampler *sampler) {
        return make_sampler(matcher_of(sampler).fork()).release();
    };
    calls.free = [](llama_sampler *sampler) { delete &state_of(sampler); };
    return calls;
}();

} // namespace

maskwright::Vocabulary vocabulary_of(const llama_vocab *vocab) {
    constexpr int special =
        LLAMA_TOKEN_ATTR_CONTROL | LLAMA_TOKEN_ATTR_UNKNOWN | LLAMA_TOKEN_ATTR_UNUSED;
    std::vector<std::string> pieces(llama_vocab_n_tokens(vocab));
    std::vector<mw_token> tokens;
    maskwright::Tokens stop_tokens;
    for (uint32_t id = 0; id < pieces.size(); id++) {
        pieces[id] = piece_of(vocab, id);
        const bool is_special = llama_vocab_get_attr(vocab, id) & special;
        tokens.push_back({id, is_special, maskwright::str(pieces[id])});
        if (llama_vocab_is_eog(vocab, id)) stop_tokens.push_back(id);
    }

    maskwright::VocabularyOptions options;
    options.stop_tokens = stop_tokens.data();
    options.stop_token_count = stop_tokens.size();
    // llama.cpp's other tokenizers may put a space before the text.
    if (llama_vocab_type(vocab) == LLAMA_VOCAB_TYPE_BPE) {
        maskwright::set_encoder(options, [vocab](std::string_view text) {
            const std::vector<llama_token> encoded = tokenize(vocab, text, false);
            return maskwright::Tokens(encoded.begin(), encoded.end());
        });
    }
    return maskwright::Vocabulary::from_tokens(tokens, options);
}

llama_sampler_ptr make_sampler(maskwright::Matcher matcher) {
    std::vector<uint32_t> mask(matcher.vocabulary().mask_words());
    State *state = new State{std::move(matcher), std::move(mask)};
    return llama_sampler_ptr(llama_sampler_init(&interface, state));
}

maskwright::Matcher &matcher_of(const llama_sampler *sampler) { return state_of(sampler).matcher; }
