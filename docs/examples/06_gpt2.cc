// Generates with GPT-2, or fine-tunes it on a file of token ids, on one device or spread over ranks.
#include <fstream>
#include <iostream>
#include <iterator>
#include <map>
#include <sstream>

#include "models/gpt2_layouts.h"
#include "models/gpt2_weights.h"

namespace flow = oneflow;

namespace {

constexpr const char* kUsage =
    "Usage: 06_gpt2 generate WEIGHTS COUNT ID...\n"
    "       06_gpt2 train WEIGHTS IDS.txt STEPS OUT [data|tensor|grid|pipeline RANKS]\n";

const std::map<std::string, gpt2::Layout> kLayouts = {{"data", gpt2::Layout::data},
                                                      {"tensor", gpt2::Layout::tensor},
                                                      {"grid", gpt2::Layout::grid},
                                                      {"pipeline", gpt2::Layout::pipeline}};

std::vector<int64_t> read_numbers(std::istream&& text, const std::string& source) {
  std::vector<int64_t> numbers(std::istream_iterator<int64_t>(text), {});
  if (!text.eof() || numbers.empty())
    throw flow::ValueError("expected whole numbers, with spaces between, in " + source);
  return numbers;
}

int64_t number(const std::string& text) { return read_numbers(std::istringstream(text), "'" + text + "'")[0]; }

void generate(const std::vector<std::string>& arguments) {
  std::vector<int64_t> prompt;
  for (size_t i = 3; i < arguments.size(); ++i) prompt.push_back(number(arguments[i]));
  gpt2::Model model = gpt2::load(arguments[1]);
  model.eval();
  const flow::Tensor ids = model.generate(flow::tensor(prompt).unsqueeze(0), number(arguments[2]));
  for (const int64_t id : ids.to_vector<int64_t>()) std::cout << id << ' ';
  std::cout << '\n';
}

void train(const std::vector<std::string>& arguments) {
  constexpr int64_t kBatch = 4;
  const flow::Tensor text = flow::tensor(read_numbers(std::ifstream(arguments[2]), arguments[2]));
  gpt2::Model model = gpt2::load(arguments[1]);
  const int64_t length = std::min({int64_t{128}, model.config.context, text.numel() - 1}) + 1;
  const bool is_spread = arguments.size() > 5;
  const flow::SbpList sbp = is_spread ? gpt2::spread(model, kLayouts.at(arguments[5])) : flow::SbpList();
  const flow::Placement placement = model.wte.weight.placement();
  const auto spread = [&](const flow::Tensor& ids) { return is_spread ? flow::distribute(ids, placement, sbp) : ids; };
  flow::optim::AdamW optimizer(model.parameters(), {.lr = 5e-5});
  flow::manual_seed(0);
  for (int64_t step = 1; step <= number(arguments[3]); ++step) {
    // Global, so that the same seed gives the same batches and dropout in every layout.
    const flow::Tensor starts = flow::randint(0, text.numel() - length + 1, {kBatch, 1}, {.placement = placement});
    optimizer.zero_grad();
    const flow::Tensor loss = model.loss(spread(text[starts.full_tensor() + flow::arange(length)]));
    loss.backward();
    optimizer.step();
    const auto value = loss.detach().full_tensor().item<double>();
    if (flow::distributed::get_rank() == 0) std::cout << "step " << step << ": loss " << value << '\n' << std::flush;
  }
  flow::save(model.state_dict(), arguments[4]);
}

}  // namespace

int main(int argc, char** argv) try {
  const std::vector<std::string> arguments(argv + 1, argv + argc);
  const size_t count = arguments.size();
  if (count >= 4 && arguments[0] == "generate") {
    generate(arguments);
  } else if (count == 5 && arguments[0] == "train") {
    train(arguments);
  } else if (count == 7 && arguments[0] == "train" && kLayouts.contains(arguments[5])) {
    flow::spawn(static_cast<int>(number(arguments[6])), [&](int /*rank*/) { train(arguments); });
  } else {
    std::cerr << kUsage;
    return 2;
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
