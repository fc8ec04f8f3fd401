// GPT-2 on the public API. The one definition runs on a device, or on any layout that its parameters are given.
#pragma once

#include <oneflow/oneflow.h>

#include <string>
#include <vector>

namespace gpt2 {

namespace flow = oneflow;
namespace nn = oneflow::nn;
using flow::Tensor;

/// The defaults are GPT-2 small.
struct Config {
  int64_t vocabulary = 50257;
  int64_t context = 1024;
  int64_t width = 768;
  int64_t depth = 12;
  int64_t heads = 12;
  double dropout = 0.1;
};

/// The keys and values of the tokens so far, with room for `capacity` of them. It is for use under NoGrad.
struct Cache {
  struct Layer {
    Tensor keys;
    Tensor values;
  };

  int64_t capacity = 0;
  int64_t length = 0;
  std::vector<Layer> layers = {};

  /// Puts `fresh` (batch, heads, tokens, size) after what `stored` holds, and gives all of it.
  Tensor append(Tensor& stored, const Tensor& fresh) const {
    if (length == 0) {
      stored = flow::pad(fresh.contiguous(), {0, 0, 0, capacity - fresh.size(2)});
    } else {
      stored.narrow(2, length, fresh.size(2)).copy_(fresh);
    }
    return stored.narrow(2, 0, length + fresh.size(2));
  }
};

/// `x` on the ranks that hold `parameter`. It moves only between the stages of a pipeline.
inline Tensor beside(const Tensor& x, const Tensor& parameter) {
  return x.is_global() ? x.to_global(parameter.placement()) : x;
}

/// `y` laid out as `x`. After a layer whose weight is split by its inputs, this is the all-reduce.
inline Tensor spread_as(const Tensor& y, const Tensor& x) { return y.is_global() ? y.to_global(x.sbp()) : y; }

/// Has the query, key and value as three layers: a split of the fused weight would not fall between heads.
class Block : public nn::Module {
 public:
  explicit Block(const Config& config) : config_(config) {}

  Tensor operator()(const Tensor& input, const Cache* cache, Cache::Layer* past) {
    const Tensor x = beside(input, ln_1_.weight);
    const Tensor y = x + drop_(spread_as(merge_(attend(ln_1_(x), cache, past)), x));
    return y + drop_(spread_as(narrow_(flow::gelu(widen_(ln_2_(y)), flow::GeluApproximation::tanh)), y));
  }

 private:
  Tensor attend(const Tensor& x, const Cache* cache, Cache::Layer* past) {
    const int64_t tokens = x.size(1);
    const auto by_head = [&](const Tensor& y) {
      return y.view({x.size(0), tokens, config_.heads, -1}).transpose(1, 2);
    };
    const Tensor queries = by_head(query_(x));
    Tensor keys = by_head(key_(x));
    Tensor values = by_head(value_(x));
    if (cache) {
      keys = cache->append(past->keys, keys);
      values = cache->append(past->values, values);
    }
    const int64_t earlier = keys.size(2) - tokens;
    flow::AttentionOptions options = {.dropout_p = is_training() ? config_.dropout : 0, .is_causal = earlier == 0};
    if (earlier > 0 && tokens > 1) {
      const Tensor all = flow::ones_like(ln_1_.weight[0], {.dtype = flow::bool_}).expand({tokens, keys.size(2)});
      options.attn_mask = flow::tril(all, earlier);
    }
    return flow::scaled_dot_product_attention(queries, keys, values, options).transpose(1, 2).flatten(2);
  }

  Config config_;
  nn::LayerNorm& ln_1_ = add_module("ln_1", nn::LayerNorm(config_.width));
  nn::Linear& query_ = add_module("query", nn::Linear(config_.width, config_.width));
  nn::Linear& key_ = add_module("key", nn::Linear(config_.width, config_.width));
  nn::Linear& value_ = add_module("value", nn::Linear(config_.width, config_.width));
  nn::Linear& merge_ = add_module("merge", nn::Linear(config_.width, config_.width));
  nn::LayerNorm& ln_2_ = add_module("ln_2", nn::LayerNorm(config_.width));
  nn::Linear& widen_ = add_module("widen", nn::Linear(config_.width, 4 * config_.width));
  nn::Linear& narrow_ = add_module("narrow", nn::Linear(4 * config_.width, config_.width));
  nn::Dropout& drop_ = add_module("drop", nn::Dropout(config_.dropout));
};

class Model : public nn::Module {
 public:
  explicit Model(const Config& given = {}) : config(given) {
    nn::ModuleList& list = add_module("h", nn::ModuleList());
    for (int64_t layer = 0; layer < config.depth; ++layer) blocks.push_back(&list.append(Block(config)));
    for (const auto& [name, parameter] : named_parameters()) {
      if (parameter.dim() == 2) nn::init::normal_(parameter, 0, 0.02);
      if (name.ends_with("bias")) nn::init::zeros_(parameter);
    }
  }

  /// The logits (batch, tokens, vocabulary) of the token after each of `ids` (batch, tokens).
  Tensor forward(const Tensor& ids) override { return head(states(ids, nullptr)); }

  /// The logits (batch, vocabulary) of the token that follows those in `cache` and then `ids`, which join them.
  Tensor next_logits(const Tensor& ids, Cache& cache) {
    cache.layers.resize(blocks.size());
    const Tensor logits = head(states(ids, &cache).select(1, -1));
    cache.length += ids.size(1);
    return logits;
  }

  /// The mean cross entropy of predicting each of `ids` (batch, tokens) but the first from those before it.
  Tensor loss(const Tensor& ids) {
    return flow::cross_entropy((*this)(ids.slice(1, {0, -1})).transpose(1, 2), ids.slice(1, {1}));
  }

  /// `prompt` (batch, tokens), followed by `count` times the likeliest token.
  Tensor generate(const Tensor& prompt, int64_t count) {
    const flow::NoGrad no_grad;
    Cache cache = {.capacity = prompt.size(1) + count};
    require_fits(cache.capacity - 1);
    std::vector<Tensor> pieces = {prompt};
    while (std::ssize(pieces) <= count) pieces.push_back(flow::argmax(next_logits(pieces.back(), cache), -1, true));
    return flow::cat(pieces, 1);
  }

  const Config config;
  nn::Embedding& wte = add_module("wte", nn::Embedding(config.vocabulary, config.width));
  nn::Embedding& wpe = add_module("wpe", nn::Embedding(config.context, config.width));
  nn::LayerNorm& ln_f = add_module("ln_f", nn::LayerNorm(config.width));
  std::vector<Block*> blocks;

 private:
  void require_fits(int64_t tokens) const {
    if (tokens <= config.context) return;
    throw flow::ValueError(std::to_string(tokens) + " tokens do not fit a context of " +
                           std::to_string(config.context));
  }

  Tensor states(const Tensor& ids, Cache* cache) {
    const int64_t earlier = cache ? cache->length : 0;
    require_fits(earlier + ids.size(1));
    Tensor x = flow::dropout(wte(ids) + wpe.weight.narrow(0, earlier, ids.size(1)), config.dropout, is_training());
    for (size_t layer = 0; layer < blocks.size(); ++layer) {
      x = (*blocks[layer])(x, cache, cache ? &cache->layers[layer] : nullptr);
    }
    return x;
  }

  // The output layer is the token embedding, so a pipeline ends on the ranks where it began.
  Tensor head(const Tensor& x) { return flow::linear(ln_f(beside(x, ln_f.weight)), wte.weight); }
};

}  // namespace gpt2
