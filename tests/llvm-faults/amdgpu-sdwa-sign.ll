; LLVM 22 on amdgpu:gfx942
; The SDWA peephole merges the shift and the zero extension into sext(BYTE_1), which extends to all 32 bits.
define i16 @kernel(i16 %a, i16 %b) {
  %high = ashr i16 %a, 8
  %divisor = or i16 %b, 1
  %r = udiv i16 %high, %divisor
  ret i16 %r
}
