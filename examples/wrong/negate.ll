; The machine code gives the right bits, but `nsw` makes the result poison where the reference has a value.
define i32 @src(i32 %x) {
  %inverted = xor i32 %x, -1
  %negated = add i32 %inverted, 1
  ret i32 %negated
}

define i32 @tgt(i32 %x) {
  %negated = sub nsw i32 0, %x
  ret i32 %negated
}
