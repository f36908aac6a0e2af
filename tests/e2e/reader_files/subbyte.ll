define void @f(ptr %p) {
  %a = load <128 x i4>, ptr %p, align 1
  %b = xor <128 x i4> %a, splat (i4 5)
  %sum = add <128 x i4> %a, %b
  store <128 x i4> %sum, ptr %p, align 1
  ret void
}
