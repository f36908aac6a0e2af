; LLVM 22 on amdgpu:gfx90a
; The stack's address is worked out by an s_lshr between the two s_cselects of the pointer, and that overwrites scc.
@g0 = internal constant [16 x i32] [i32 41, i32 -16777216, i32 -524288, i32 2077899672, i32 2147483647, i32 9, i32 253534017, i32 131, i32 139, i32 15, i32 2147483647, i32 15, i32 -1671588774, i32 16711680, i32 -908461922, i32 121], align 16

define i8 @kernel(i64 %v24, i1 %v26, i32 %loop16.round, i64 %a, i64 %b, i65 %c) {
entry:
  %v1 = alloca [16 x i32], align 16
  call void @llvm.memcpy(ptr align 16 %v1, ptr align 16 @g0, i64 64, i1 false)
  %v3 = call i64 @llvm.cttz(i64 %b, i1 false)
  %v4 = trunc i64 %a to i32
  %v5 = and i32 %v4, 15
  br label %loop6
loop6:
  %v7 = phi i32 [ 0, %entry ], [ %loop6.round, %loop6.latch ]
  %v8 = phi i65 [ u0x19FED6CB9EEF70791, %entry ], [ %loop6.next, %loop6.latch ]
  %v10 = call i64 @llvm.bswap(i64 %b)
  %v11 = trunc i64 %v10 to i32
  %v12 = and i32 %v11, 31
  %v13 = getelementptr [1 x i8], ptr %v1, i32 %v12
  %v14 = trunc i64 %v3 to i16
  store i16 %v14, ptr %v13, align 1
  br label %loop16
loop16:
  %v19 = trunc i65 %v8 to i32
  %v20 = and i32 %v19, 1
  %v21 = getelementptr inbounds [16 x i8], ptr @g0, i32 %v20
  %v22 = load i64, ptr %v21, align 16
  %v25 = xor i64 %v24, %v22
  br label %loop16.latch
loop16.latch:
  %loop16.next = xor i64 %v25, %v10
  br i1 %v26, label %loop16, label %loop16.exit
loop16.exit:
  %v27 = phi i64 [ %loop16.next, %loop16.latch ]
  %v28 = trunc i32 %v7 to i1
  %v29 = select i1 %v28, ptr @g0, ptr %v1
  %v30 = and i32 %v7, 7
  %v31 = getelementptr [4 x i8], ptr %v29, i32 %v30
  %v32 = load i8, ptr %v31, align 4
  %v33 = sext i64 %v27 to i65
  %v34 = zext i8 %v32 to i65
  %v35 = add i65 %v33, %v34
  br label %loop6.latch
loop6.latch:
  %loop6.next = xor i65 %v35, %v8
  %loop6.round = add nuw nsw i32 %v7, 1
  %v36 = icmp ult i32 %v7, %v5
  br i1 %v36, label %loop6, label %loop6.exit
loop6.exit:
  ret i8 %v32
}
