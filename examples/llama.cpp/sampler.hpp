// A llama.cpp sampler backed by Maskwright.
// Copy this file, sampler.cpp and tokens.hpp into your program.

#pragma once

#include <llama-cpp.h>

#include <maskwright.hpp>

// Indexes a model's tokens; do it once for each model, which must outlive the result.
maskwright::Vocabulary vocabulary_of(const llama_vocab *vocab);

// Bans the tokens that `matcher` does not allow. Put it first in the chain. Like llama.cpp's own
// grammar sampler, it throws if it is made to accept a token that it banned.
llama_sampler_ptr make_sampler(maskwright::Matcher matcher);

// The matcher inside a sampler from make_sampler, for its forced tokens and its state.
maskwright::Matcher &matcher_of(const llama_sampler *sampler);
