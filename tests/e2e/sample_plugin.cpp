// A pass with a bug: it takes every even factor for a power of two.
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Instructions.h>
#include <llvm/Passes/PassBuilder.h>
#if __has_include(<llvm/Plugins/PassPlugin.h>)
#include <llvm/Plugins/PassPlugin.h>
#else
#include <llvm/Passes/PassPlugin.h>
#endif

using namespace llvm;

struct MultiplyByShift : PassInfoMixin<MultiplyByShift> {
    PreservedAnalyses run(Function &function, FunctionAnalysisManager &) {
        outs() << "a pass may print\n";
        for (Instruction &old : instructions(function)) {
            auto *factor =
                old.getOpcode() == Instruction::Mul ? dyn_cast<ConstantInt>(old.getOperand(1)) : nullptr;
            if (!factor || factor->getValue()[0])
                continue;
            auto *amount = ConstantInt::get(old.getType(), factor->getValue().countr_zero());
            old.replaceAllUsesWith(
                BinaryOperator::CreateShl(old.getOperand(0), amount, "", old.getIterator()));
        }
        return PreservedAnalyses::none();
    }
};

extern "C" PassPluginLibraryInfo llvmGetPassPluginInfo() {
    return {LLVM_PLUGIN_API_VERSION, "sample", "1", [](PassBuilder &builder) {
                builder.registerPipelineParsingCallback(
                    [](StringRef name, FunctionPassManager &passes, ArrayRef<PassBuilder::PipelineElement>) {
                        if (name == "multiply-by-shift")
                            passes.addPass(MultiplyByShift());
                        return name == "multiply-by-shift";
                    });
            }};
}
