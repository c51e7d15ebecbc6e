// llama.cpp's tokenizer calls. Given no buffer, each returns minus the size that it needs.

#pragma once

#include <llama.h>

#include <string>
#include <string_view>
#include <vector>

// A token's bytes, or a control token's name.
inline std::string piece_of(const llama_vocab *vocab, llama_token token) {
    std::string piece(-llama_token_to_piece(vocab, token, nullptr, 0, 0, true), '\0');
    llama_token_to_piece(vocab, token, piece.data(), piece.size(), 0, true);
    return piece;
}

// A prompt gets the model's start token, and may name control tokens.
inline std::vector<llama_token> tokenize(const llama_vocab *vocab, std::string_view text,
                                         bool is_prompt) {
    const auto encode = [&](llama_token *out, int32_t capacity) {
        return llama_tokenize(vocab, text.data(), text.size(), out, capacity, is_prompt, is_prompt);
    };
    std::vector<llama_token> tokens(-encode(nullptr, 0));
    encode(tokens.data(), tokens.size());
    return tokens;
}
