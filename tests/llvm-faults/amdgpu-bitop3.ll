; LLVM 22 on amdgpu:gfx950
; An operand that is used twice gives v_bitop3_b32 the wrong truth table: 0x56 for 0x9a.
define <4 x i16> @kernel(<4 x i16> %a, <4 x i16> %b, <4 x i16> %c) {
  %differ = xor <4 x i16> %a, %b
  %agree = xor <4 x i16> %differ, splat (i16 -1)
  %left = xor <4 x i16> %c, %agree
  %right = and <4 x i16> %differ, %b
  %r = xor <4 x i16> %left, %right
  ret <4 x i16> %r
}
