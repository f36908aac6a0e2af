; LLVM 22 on amdgpu:gfx1100
; With uniform arguments, bits 32 to 63 of the result are copied from the low word of %a. They must be ones.
define i128 @kernel(i128 %a, <2 x i16> %b) {
  %counts = call <2 x i16> @llvm.cttz(<2 x i16> %b, i1 false)
  %word = bitcast <2 x i16> %counts to i32
  %wide = sext i32 %word to i128
  %not = xor i128 %wide, -1
  %r = or i128 %a, %not
  ret i128 %r
}
