#pragma once

#include <cstdint>
#include <string_view>

namespace oneflow::detail::pickle {

// Python's names and codes, for protocols 0 to 5.
// clang-format off
#define ONEFLOW_PICKLE_OPCODES(X) \
  X(MARK, '(') X(STOP, '.') X(POP, '0') X(POP_MARK, '1') X(DUP, '2') X(FLOAT, 'F') X(INT, 'I') X(BININT, 'J') \
  X(BININT1, 'K') X(LONG, 'L') X(BININT2, 'M') X(NONE, 'N') X(PERSID, 'P') X(BINPERSID, 'Q') X(REDUCE, 'R') \
  X(STRING, 'S') X(BINSTRING, 'T') X(SHORT_BINSTRING, 'U') X(UNICODE, 'V') X(BINUNICODE, 'X') X(APPEND, 'a') \
  X(BUILD, 'b') X(GLOBAL, 'c') X(DICT, 'd') X(EMPTY_DICT, '}') X(APPENDS, 'e') X(GET, 'g') X(BINGET, 'h') \
  X(INST, 'i') X(LONG_BINGET, 'j') X(LIST, 'l') X(EMPTY_LIST, ']') X(OBJ, 'o') X(PUT, 'p') X(BINPUT, 'q') \
  X(LONG_BINPUT, 'r') X(SETITEM, 's') X(TUPLE, 't') X(EMPTY_TUPLE, ')') X(SETITEMS, 'u') X(BINFLOAT, 'G') \
  X(PROTO, 0x80) X(NEWOBJ, 0x81) X(EXT1, 0x82) X(EXT2, 0x83) X(EXT4, 0x84) X(TUPLE1, 0x85) X(TUPLE2, 0x86) \
  X(TUPLE3, 0x87) X(NEWTRUE, 0x88) X(NEWFALSE, 0x89) X(LONG1, 0x8A) X(LONG4, 0x8B) X(BINBYTES, 'B') \
  X(SHORT_BINBYTES, 'C') X(SHORT_BINUNICODE, 0x8C) X(BINUNICODE8, 0x8D) X(BINBYTES8, 0x8E) X(EMPTY_SET, 0x8F) \
  X(ADDITEMS, 0x90) X(FROZENSET, 0x91) X(NEWOBJ_EX, 0x92) X(STACK_GLOBAL, 0x93) X(MEMOIZE, 0x94) X(FRAME, 0x95) \
  X(BYTEARRAY8, 0x96) X(NEXT_BUFFER, 0x97) X(READONLY_BUFFER, 0x98)
// clang-format on

enum class Op : uint8_t {
#define ONEFLOW_ENUMERATOR(name, code) name = (code),
  ONEFLOW_PICKLE_OPCODES(ONEFLOW_ENUMERATOR)
#undef ONEFLOW_ENUMERATOR
};

/// Empty for a byte that is no opcode.
constexpr std::string_view name_of(Op op) {
  switch (op) {
#define ONEFLOW_CASE(name, code) \
  case Op::name: return #name;
    ONEFLOW_PICKLE_OPCODES(ONEFLOW_CASE)
#undef ONEFLOW_CASE
  }
  return {};
}

#undef ONEFLOW_PICKLE_OPCODES

}  // namespace oneflow::detail::pickle
