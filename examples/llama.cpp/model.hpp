// What the two programs share: a chat model with one sequence, and reading their arguments.

#pragma once

#include <llama-cpp.h>

#include <cstdio>
#include <fstream>
#include <iterator>
#include <stdexcept>

#include "tokens.hpp"

constexpr size_t MAX_OUTPUT_TOKENS = 512;

class Model {
public:
    explicit Model(const char *path) {
        llama_log_set(
            [](ggml_log_level level, const char *text, void *) {
                if (level == GGML_LOG_LEVEL_ERROR) std::fputs(text, stderr);
            },
            nullptr);
        llama_backend_init();
        model_.reset(llama_model_load_from_file(path, llama_model_default_params()));
        if (!model_) throw std::runtime_error(std::string("cannot load ") + path);
    }

    const llama_vocab *vocab() const { return llama_model_get_vocab(model_.get()); }
    llama_context *context() const { return context_.get(); }

    // Starts a conversation. Returns its tokens, which are still to be decoded.
    std::vector<llama_token> ask(const char *question) {
        const char *chat_template = llama_model_chat_template(model_.get(), nullptr);
        const llama_chat_message message{"user", question};
        const int32_t size =
            llama_chat_apply_template(chat_template, &message, 1, true, nullptr, 0);
        if (size < 0) throw std::runtime_error("llama.cpp does not know the model's chat template");
        std::string prompt(size, '\0');
        llama_chat_apply_template(chat_template, &message, 1, true, prompt.data(), size);
        std::vector<llama_token> tokens = tokenize(vocab(), prompt, true);

        llama_context_params params = llama_context_default_params();
        params.n_ctx = params.n_batch = tokens.size() + MAX_OUTPUT_TOKENS;
        params.n_threads = params.n_threads_batch = 1;
        context_.reset(llama_init_from_model(model_.get(), params));
        if (!context_) throw std::runtime_error("cannot make a context");
        return tokens;
    }

    // One forward pass, however many tokens there are.
    void decode(std::vector<llama_token> tokens) {
        if (llama_decode(context(), llama_batch_get_one(tokens.data(), tokens.size())) != 0) {
            throw std::runtime_error("llama_decode failed");
        }
    }

private:
    llama_model_ptr model_;
    llama_context_ptr context_;
};

inline std::string read_file(const char *path) {
    std::ifstream file(path, std::ios::binary);
    if (!file) throw std::runtime_error(std::string("cannot read ") + path);
    return {std::istreambuf_iterator<char>(file), {}};
}

// Calls `program(model, file's text, question)`, and turns a failure into one line.
template <class Program> int run(int count, char **arguments, const char *file, Program program) {
    if (count != 4) {
        std::fprintf(stderr, "usage: %s MODEL.gguf %s QUESTION\n", arguments[0], file);
        return 2;
    }
    try {
        const std::string text = read_file(arguments[2]);
        Model model(arguments[1]);
        program(model, text, arguments[3]);
        return 0;
    } catch (const std::exception &error) {
        std::fprintf(stderr, "error: %s\n", error.what());
        return 1;
    }
}
