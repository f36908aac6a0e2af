; The mean of two bytes, rounded down, without a wider type. Two bytes are few enough to try every input.
define i8 @src(i8 %a, i8 %b) {
  %wide_a = zext i8 %a to i9
  %wide_b = zext i8 %b to i9
  %sum = add i9 %wide_a, %wide_b
  %half = lshr i9 %sum, 1
  %mean = trunc i9 %half to i8
  ret i8 %mean
}

define i8 @tgt(i8 %a, i8 %b) {
  %shared = and i8 %a, %b
  %differing = xor i8 %a, %b
  %half = lshr i8 %differing, 1
  %mean = add i8 %shared, %half
  ret i8 %mean
}
