; Clamps to 0..255 with one comparison. clamp.json adds inputs whose answers are known.
define i8 @src(i32 %x) {
  %raised = call i32 @llvm.smax.i32(i32 %x, i32 0)
  %lowered = call i32 @llvm.smin.i32(i32 %raised, i32 255)
  %byte = trunc i32 %lowered to i8
  ret i8 %byte
}

define i8 @tgt(i32 %x) {
  %fits = icmp ult i32 %x, 256
  %inverted = xor i32 %x, -1
  %bound = ashr i32 %inverted, 31
  %chosen = select i1 %fits, i32 %x, i32 %bound
  %byte = trunc i32 %chosen to i8
  ret i8 %byte
}
