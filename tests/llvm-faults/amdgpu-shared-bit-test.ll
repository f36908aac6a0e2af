; LLVM 22 on amdgpu:gfx950
; With uniform arguments, the tests for lane 0 and for lane 1 become one s_bitcmp0, so both lanes change or neither.
define <2 x i64> @kernel(<2 x i64> %a, i32 %i, i64 %b) {
  %lane = and i32 %i, 1
  %r = insertelement <2 x i64> %a, i64 %b, i32 %lane
  ret <2 x i64> %r
}
