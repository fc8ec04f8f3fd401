#include "io/pickle/value.h"

#include "io/json.h"
#include "oneflow/core/internal/check.h"

namespace oneflow::detail::pickle {
namespace {

void expect(bool holds, std::string_view expected, const Value& found) {
  if (!holds) {
    fail<CheckpointError>("expected {} but found {}, from {}", expected, found.description(),
                          place(found.opcode, found.position));
  }
}

}  // namespace

std::string_view Value::called() const { return part(callee).kind == Kind::global ? part(callee).text : ""; }

const Value& Value::part(Part which) const {
  static const Value absent;
  return kind == Kind::object && items[which] ? *items[which] : absent;
}

const Value* Value::find(std::string_view key) const {
  for (size_t at = 0; kind == Kind::dict && at < items.size(); at += 2) {
    if (items[at]->is_text(key)) return items[at + 1];
  }
  return nullptr;
}

const Value& Value::at(size_t index) const {
  expect(index < as_sequence().size(), "more items", *this);
  return *items[index];
}

const std::vector<Value*>& Value::as_sequence() const {
  expect(is_sequence(), "a tuple or list", *this);
  return items;
}

int64_t Value::as_integer() const {
  expect(kind == Kind::integer, "an integer", *this);
  return integer;
}

uint64_t Value::as_size() const {
  expect(as_integer() >= 0, "a size", *this);
  return static_cast<uint64_t>(integer);
}

std::string_view Value::as_text() const {
  expect(kind == Kind::text, "a string", *this);
  return text;
}

std::string Value::description() const {
  switch (kind) {
    case Kind::none: return "None";
    case Kind::boolean: return "a bool";
    case Kind::integer: return fmt::format("the integer {}", integer);
    case Kind::big_integer: return "an integer of more than 64 bits";
    case Kind::real: return "a float";
    case Kind::text: return "the string " + quote(text);
    case Kind::bytes: return "a bytes object";
    case Kind::tuple: return fmt::format("a tuple of length {}", items.size());
    case Kind::list: return fmt::format("a list of length {}", items.size());
    case Kind::set: return "a set";
    case Kind::dict: return "a dict";
    case Kind::global: return "the class or function " + quote(text);
    case Kind::object: return called().empty() ? "an object" : "an object of class " + quote(called());
    case Kind::persistent: break;
  }
  return "a storage or other reference";
}

std::string place(Op opcode, uint64_t position) {
  const std::string_view name = name_of(opcode);
  return fmt::format("pickle opcode {} at byte {}",
                     name.empty() ? fmt::format("0x{:02x}", static_cast<int>(opcode)) : name, position);
}

}  // namespace oneflow::detail::pickle
