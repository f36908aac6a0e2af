; LLVM 22 on amdgpu:gfx950
; The store of 6 bytes writes 8.
define i64 @kernel(<2 x i24> %a, i24 %b) {
  %v = insertelement <2 x i24> %a, i24 -8388608, i32 1
  %both = call i24 @llvm.vector.reduce.xor(<2 x i24> %v)
  %c = icmp slt i24 %both, %b
  br i1 %c, label %write, label %join
write:
  store <2 x i24> %v, ptr @word, align 4
  br label %join
join:
  %r = load i64, ptr @word
  ret i64 %r
}

@word = global i64 0
