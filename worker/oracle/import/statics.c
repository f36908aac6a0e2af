/* Global variables and functions as objects, and the bytes that a global starts with. */
#include "worker/oracle/import/importer.h"

#include <inttypes.h>

uint32_t global_alignment(LLVMTargetDataRef data, LLVMValueRef global) {
    if (LLVMGetAlignment(global))
        return LLVMGetAlignment(global);
    return LLVMTypeIsSized(LLVMGlobalGetValueType(global)) ? LLVMPreferredAlignmentOfGlobal(data, global) : 1;
}

bool starts_as_lds(struct importer *im, LLVMValueRef pointer) {
    bool is_lds =
        im->program->is_kernel && LLVMGetPointerAddressSpace(LLVMTypeOf(pointer)) == SPACE_WORKGROUP;
    if (is_lds)
        note_undefined_memory(im);
    return is_lds;
}

/* Every `extern __shared__` array names the same memory. */
static bool is_dynamic_lds(struct importer *im, LLVMValueRef global) {
    return LLVMIsAGlobalVariable(global) && LLVMIsDeclaration(global) && starts_as_lds(im, global) &&
           !LLVMABISizeOfType(im->subject->data, LLVMGlobalGetValueType(global));
}

uint32_t static_serial(struct importer *im, LLVMValueRef global) {
    const struct signature *signature = im->subject->signature;
    uint32_t serial = GPOINTER_TO_UINT(g_hash_table_lookup(im->serials, global));
    for (int i = 0; !serial && i < signature->buffer_count; i++)
        if (signature->buffers[i].symbol && strcmp(signature->buffers[i].symbol, ir_name(global)) == 0) {
            im->program->buffer_aligns[i] = global_alignment(im->subject->data, global);
            im->program->buffer_is_narrow[i] = pointer_bits(im, global) < 64;
            serial = i + 1;
        }
    if (!serial && is_dynamic_lds(im, global))
        serial = im->dynamic_lds;
    if (!serial) {
        g_ptr_array_add(im->sources, global);
        g_ptr_array_add(im->program->statics, ARENA_NEW(im->arena, struct static_object, 1));
        serial = signature->buffer_count + im->sources->len;
    }
    if (is_dynamic_lds(im, global)) {
        struct static_object *object = im->program->statics->pdata[serial - 1 - signature->buffer_count];
        object->align = MAX(object->align, global_alignment(im->subject->data, global));
        im->dynamic_lds = serial;
    }
    g_hash_table_insert(im->serials, global, GUINT_TO_POINTER(serial));
    return serial;
}

struct image {
    struct importer *im; /* NULL where addresses cannot be given */
    LLVMTargetDataRef data;
    struct static_object *object;
    LLVMValueRef refused;
};

static void mark_open(const struct image *image, LLVMValueRef constant, uint64_t position, uint64_t bits) {
    struct importer *im = image->im;
    enum plane plane = LLVMIsPoison(constant) ? PLANE_POISON : PLANE_UNKNOWN;
    if (!im)
        return;
    if (plane == PLANE_POISON)
        guess_see(im, GUESS_POISON_IN_MEMORY);
    else
        note_undefined_memory(im);
    if (!image->object->planes[plane])
        image->object->planes[plane] = ARENA_NEW(im->arena, uint8_t, image->object->size + 8);
    for (uint64_t done = 0; done < bits; done += 64)
        bits_write(image->object->planes[plane], position + done, MIN(64, bits - done), ~UINT64_C(0));
}

/* Adds a constant getelementptr's offset. False if an index is not a plain number. */
static bool add_constant_offset(LLVMTargetDataRef data, LLVMValueRef pointer, uint64_t *offset) {
    LLVMTypeRef type = LLVMGetGEPSourceElementType(pointer);
    for (int i = 1; i < LLVMGetNumOperands(pointer); i++) {
        if (!LLVMIsAConstantInt(LLVMGetOperand(pointer, i)))
            return false;
        int64_t index = LLVMConstIntGetSExtValue(LLVMGetOperand(pointer, i));
        if (i > 1 && LLVMGetTypeKind(type) == LLVMStructTypeKind) {
            *offset += LLVMOffsetOfElement(data, type, index);
            type = LLVMStructGetTypeAtIndex(type, index);
        } else {
            type = i > 1 ? LLVMGetElementType(type) : type;
            *offset += index * LLVMABISizeOfType(data, type);
        }
    }
    return true;
}

static bool write_address(const struct image *image, LLVMValueRef constant, uint64_t position) {
    uint64_t offset = 0, bits = LLVMSizeOfTypeInBits(image->data, LLVMTypeOf(constant));
    if (!image->im || position % 8 || (bits != 64 && bits != 32))
        return false;
    for (; LLVMIsAConstantExpr(constant) || LLVMIsAGlobalAlias(constant);
         constant = LLVMGetOperand(constant, 0)) {
        LLVMOpcode opcode = LLVMIsAGlobalAlias(constant) ? LLVMBitCast : LLVMGetConstOpcode(constant);
        LLVMValueRef inner = LLVMGetOperand(constant, 0);
        if (opcode == LLVMAddrSpaceCast && LLVMIsNull(inner) && pointer_bits(image->im, constant) < 64) {
            bits_write(image->object->planes[PLANE_DATA], position, bits, (uint32_t)(offset - 1));
            return true;
        }
        /* The integer of a 32-bit pointer lacks the high half that a relocation would give it. */
        if (opcode == LLVMPtrToInt && pointer_bits(image->im, inner) < bits)
            return false;
        bool is_cast = opcode == LLVMBitCast || opcode == LLVMPtrToInt || opcode == LLVMIntToPtr ||
                       opcode == LLVMAddrSpaceCast;
        if (!is_cast && !(opcode == LLVMGetElementPtr && add_constant_offset(image->data, constant, &offset)))
            return false;
    }
    if (LLVMIsAGlobalVariable(constant) || LLVMIsAFunction(constant)) {
        struct relocation relocation = {position / 8, static_serial(image->im, constant), bits};
        g_array_append_val(image->object->relocations, relocation);
    } else if (LLVMIsABlockAddress(constant)) {
        offset += block_label(image->im, LLVMGetBlockAddressBasicBlock(constant));
    } else if (LLVMIsAConstantInt(constant)) {
        offset += LLVMConstIntGetZExtValue(constant);
    } else if (!LLVMIsNull(constant)) {
        return false;
    }
    bits_write(image->object->planes[PLANE_DATA], position, bits, offset);
    return true;
}

static void write_integer(uint8_t *bytes, LLVMValueRef constant, uint64_t position, uint32_t bits) {
    mpz_t value;
    mpz_init(value);
    oracle_integer_constant(constant, value);
    for (uint32_t word = 0; word < width_words(bits); word++)
        bits_write(bytes, position + word * 64, bits_in_word(bits, word), mpz_getlimbn(value, word));
    mpz_clear(value);
}

static bool write_constant(struct image *image, LLVMValueRef constant, uint64_t position);

static bool write_elements(struct image *image, LLVMValueRef constant, uint64_t position) {
    LLVMTypeRef type = LLVMTypeOf(constant);
    LLVMTypeKind kind = LLVMGetTypeKind(type);
    LLVMValueRef element = NULL;
    for (unsigned i = 0; (element = LLVMGetAggregateElement(constant, i)); i++) {
        uint64_t offset = kind == LLVMStructTypeKind ? 8 * LLVMOffsetOfElement(image->data, type, i)
                          : kind == LLVMArrayTypeKind
                              ? 8 * LLVMABISizeOfType(image->data, LLVMTypeOf(element)) * i
                              : i * LLVMSizeOfTypeInBits(image->data, LLVMTypeOf(element));
        if (!write_constant(image, element, position + offset))
            return false;
    }
    return true;
}

static bool write_constant(struct image *image, LLVMValueRef constant, uint64_t position) {
    uint8_t *bytes = image->object->planes[PLANE_DATA];
    uint64_t bits = LLVMSizeOfTypeInBits(image->data, LLVMTypeOf(constant));
    LLVMTypeKind kind = LLVMGetTypeKind(LLVMTypeOf(constant));
    bool has_elements = kind == LLVMVectorTypeKind || kind == LLVMArrayTypeKind || kind == LLVMStructTypeKind;
    size_t length = 0;
    if (LLVMIsNull(constant))
        return true;
    if (LLVMIsUndef(constant)) {
        mark_open(image, constant, position, bits);
    } else if (LLVMIsAConstantDataArray(constant) && LLVMIsConstantString(constant)) {
        const char *text = LLVMGetAsString(constant, &length);
        memcpy(bytes + position / 8, text, length);
    } else if (has_elements && !LLVMIsAConstantExpr(constant)) {
        return write_elements(image, constant, position);
    } else if (LLVMIsAConstantInt(constant)) {
        write_integer(bytes, constant, position, bits);
    } else if (LLVMIsAConstantFP(constant) && bits <= 64) {
        bits_write(bytes, position, bits, oracle_float_constant(constant));
    } else if (!write_address(image, constant, position)) {
        image->refused = constant;
        return false;
    }
    return true;
}

bool oracle_initial_bytes(LLVMValueRef global, LLVMTargetDataRef data, uint8_t *bytes) {
    struct static_object object = {.planes = {bytes}};
    return write_constant(&(struct image){NULL, data, &object, NULL}, LLVMGetInitializer(global), 0);
}

void import_global(struct importer *im, LLVMValueRef global, struct static_object *object) {
    object->kind = is_dynamic_lds(im, global)  ? STATIC_DYNAMIC_LDS
                   : starts_as_lds(im, global) ? STATIC_LDS
                                               : STATIC_PLAIN;
    if (!LLVMGetInitializer(global) && object->kind == STATIC_PLAIN)
        refuse_import(im, VERDICT_UNSUPPORTED,
                      "%s has no definition, and the kernel and the reference do not share it", object->name);
    object->size = object->kind == STATIC_DYNAMIC_LDS
                       ? MOST_SHARED_BYTES
                       : LLVMABISizeOfType(im->subject->data, LLVMGlobalGetValueType(global));
    object->align = MAX(object->align, global_alignment(im->subject->data, global));
    object->writable = !LLVMIsGlobalConstant(global);
    object->is_narrow = pointer_bits(im, global) < 64;
    if (object->size > im->subject->limits->global_bytes - im->global_bytes)
        refuse_import(im, VERDICT_ERROR, "%s takes the globals over the global_bytes limit of %" PRId64,
                      object->name, im->subject->limits->global_bytes);
    im->global_bytes += object->size;
    if (object->kind != STATIC_PLAIN)
        return;
    im->program->fixed_bytes += object->writable && !im->program->is_kernel ? object->size : 0;
    object->planes[PLANE_DATA] = ARENA_NEW(im->arena, uint8_t, object->size + 8);
    object->relocations = builder_array(&im->b, sizeof(struct relocation));
    struct image image = {im, im->subject->data, object, NULL};
    if (!write_constant(&image, LLVMGetInitializer(global), 0))
        refuse_value(im, "this initial value", image.refused);
}
