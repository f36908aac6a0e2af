; LLVM 22 on cpu:x86-64
; The third double of a returned struct travels through the x87 stack, which quiets a signalling NaN.
; Without arithmetic, a NaN must keep its bits.
define { double, double, double } @kernel(double %a) {
  %r = insertvalue { double, double, double } zeroinitializer, double %a, 2
  ret { double, double, double } %r
}
