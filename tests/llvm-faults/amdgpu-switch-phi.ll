; LLVM 22 on amdgpu:gfx1100
; The phi after a switch takes the wrong value: for a key of 3 it gives %b, and the
; machine code has no move of %c at all.
define <4 x i16> @kernel(i32 %key, <4 x i16> %a, <4 x i16> %c, <4 x i16> %b) {
  switch i32 %key, label %other [
    i32 0, label %first
    i32 2, label %second
    i32 4, label %first
    i32 6, label %second
  ]
first:
  br label %join
second:
  br label %join
other:
  br label %join
join:
  %r = phi <4 x i16> [ %a, %first ], [ %b, %second ], [ %c, %other ]
  ret <4 x i16> %r
}
