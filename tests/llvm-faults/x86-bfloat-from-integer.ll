; LLVM 22 on cpu:x86-64
; The integer is rounded to float, and that again to bfloat.
define bfloat @kernel(i8 %a) {
  %wide = zext i8 %a to i32
  %near_tie = or i32 %wide, 16842752
  %r = uitofp i32 %near_tie to bfloat
  ret bfloat %r
}
