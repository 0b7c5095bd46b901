#pragma once

#include "compiler/cpu/emitter.h"

/// Each of these turns one statement on tiles into loops over vectors.
namespace vitrail::cpu {

void emit(Emitter& e, const kernel::Sweep& sweep);
void emit(Emitter& e, const kernel::Fold& fold);
void emit(Emitter& e, const kernel::Pack& pack);
void emit(Emitter& e, const kernel::Product& product);
void emit(Emitter& e, const kernel::Order& order);
void emit(Emitter& e, const kernel::Call& call);

}  // namespace vitrail::cpu
