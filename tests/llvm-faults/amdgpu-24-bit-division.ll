; LLVM 22 on amdgpu:gfx942
; The quotient is estimated in floats and only ever corrected upward: 0xfffffe / 3 comes out one too large.
; Later versions keep this expansion for narrower operands (llvm-project pull request 201186).
define i24 @kernel(i24 %a, i24 %b) {
  %divisor = or i24 %b, 1
  %r = udiv i24 %a, %divisor
  ret i24 %r
}
