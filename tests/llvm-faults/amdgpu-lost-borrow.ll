; LLVM 22 on amdgpu:gfx942
; With uniform arguments, the low words are subtracted by scalar instructions and the high ones by vector
; instructions. The borrow stays in scc, and the v_subb reads vcc.
define internal i32 @same(i32 %a) noinline {
  ret i32 %a
}

define i128 @kernel(i128 %a, i32 %b) {
  %divergent = call i32 @same(i32 %b)
  %wide = zext i32 %divergent to i128
  %high = shl i128 %wide, 64
  %r = sub i128 %high, %a
  ret i128 %r
}
