; LLVM 22 on amdgpu:gfx942
; stacksave shifts the stack pointer right by 6 and stackrestore shifts it back, although with flat scratch it
; counts one lane's bytes. Its low bits are lost, so the second array lies on top of %kept.
define i32 @kernel(i32 %a, i32 %b) {
  %kept = alloca i32, align 4
  store volatile i32 %a, ptr %kept
  %some = and i32 %b, 3
  %count = add i32 %some, 4
  %slot = alloca ptr
  %top = call ptr @llvm.stacksave()
  store volatile ptr %top, ptr %slot
  %first = alloca i32, i32 %count
  store volatile i32 0, ptr %first
  %saved = load volatile ptr, ptr %slot
  call void @llvm.stackrestore(ptr %saved)
  %second = alloca i32, i32 %count
  store volatile <4 x i32> zeroinitializer, ptr %second, align 4
  %r = load volatile i32, ptr %kept
  ret i32 %r
}
