; A signed division rounds towards zero, but a shift rounds down.
define <4 x i16> @src(<4 x i16> %x) {
  %half = sdiv <4 x i16> %x, splat (i16 2)
  ret <4 x i16> %half
}

define <4 x i16> @tgt(<4 x i16> %x) {
  %half = ashr <4 x i16> %x, splat (i16 1)
  ret <4 x i16> %half
}
