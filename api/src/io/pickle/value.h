#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "io/pickle/opcodes.h"

namespace oneflow::detail::pickle {

enum class Kind : uint8_t {
  none,
  boolean,      ///< `integer` is 0 or 1.
  integer,      ///< Fits in 64 bits.
  big_integer,  ///< `text` is its decimal digits, or empty if they would be hundreds.
  real,         ///< `integer` holds the bits of a double.
  text,
  bytes,  ///< They are not read: `integer` counts them, and `position` is where they start.
  tuple,
  list,
  set,
  dict,        ///< `items` are keys and values in turn.
  global,      ///< A class or function: `text` is "module.name".
  object,      ///< The record of a call that is never made: `items` are its Parts.
  persistent,  ///< Stands for something outside the pickle, which `items[0]` names.
};

/// A Python object as plain data. Values may be shared, and may form cycles.
/// Accessors that expect a kind or a length throw CheckpointError for any other.
struct Value {
  enum Part : uint8_t { callee, arguments, state, dict_items, list_items, part_count };

  Kind kind : 8 = Kind::none;
  Op opcode : 8 = Op::NONE;  ///< What made it, and where.
  uint64_t position : 48 = 0;
  int64_t integer = 0;
  std::string_view text = {};
  std::vector<Value*> items = {};

  bool is_sequence() const { return kind == Kind::tuple || kind == Kind::list; }
  bool is_text(std::string_view expected) const { return kind == Kind::text && text == expected; }

  /// The name of what an object calls. Empty for any other kind.
  std::string_view called() const;
  /// A part of an object; None for one that it lacks, or for any other kind.
  const Value& part(Part which) const;
  /// The value for a dict's string key; null if there is none, or for any other kind.
  const Value* find(std::string_view key) const;

  /// An item of a tuple or list.
  const Value& at(size_t index) const;
  const std::vector<Value*>& as_sequence() const;
  int64_t as_integer() const;
  /// An integer that is not negative.
  uint64_t as_size() const;
  std::string_view as_text() const;

  /// Such as "a list" or "an object of class \"argparse.Namespace\"".
  std::string description() const;
};

/// "pickle opcode REDUCE at byte 12".
std::string place(Op opcode, uint64_t position);

}  // namespace oneflow::detail::pickle
