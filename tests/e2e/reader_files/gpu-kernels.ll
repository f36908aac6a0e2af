declare i32 @llvm.amdgcn.workitem.id.x()
declare i32 @llvm.amdgcn.workgroup.id.x()

define internal i1 @scale_one(ptr %out, ptr %x, i32 %n, i32 %i) {
  %within = icmp slt i32 %i, %n
  br i1 %within, label %scale, label %done
scale:
  %from = getelementptr float, ptr %x, i32 %i
  %to = getelementptr float, ptr %out, i32 %i
  %number = load float, ptr %from
  %twice = fmul float %number, 2.0
  store float %twice, ptr %to
  br label %done
done:
  ret i1 %within
}

define void @scale_plain(ptr %out, ptr %x, i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [0, %entry], [%next, %loop]
  %within = call i1 @scale_one(ptr %out, ptr %x, i32 %n, i32 %i)
  %next = add i32 %i, 1
  br i1 %within, label %loop, label %done
done:
  ret void
}

define amdgpu_kernel void @scale(ptr %out, ptr %x, i32 %n) {
  %item = call i32 @llvm.amdgcn.workitem.id.x()
  %group = call i32 @llvm.amdgcn.workgroup.id.x()
  %first = mul i32 %group, 256
  %i = add i32 %first, %item
  call i1 @scale_one(ptr %out, ptr %x, i32 %n, i32 %i)
  ret void
}
