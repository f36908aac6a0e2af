; LLVM 22 on amdgpu:gfx942
; StructurizeCFG hoists the free zext out of %else, and then forgets it on the way from %inner to %else.
define i39 @kernel(i1 %c, i1 %d, i1 %e, i1 %f, i39 %b, i8 %a) {
  br i1 %c, label %then, label %else
then:
  br i1 %d, label %left, label %right
left:
  br i1 %e, label %inner, label %right
right:
  br label %inner
inner:
  br i1 %f, label %join, label %else
else:
  %wide = zext i8 %a to i39
  br label %join
join:
  %r = phi i39 [ %b, %inner ], [ %wide, %else ]
  ret i39 %r
}
