/* Where HotSpot keeps things, from the tables that libjvm exports for debuggers. */
#ifndef MW_RUNTIMES_JVM_LAYOUT_H
#define MW_RUNTIMES_JVM_LAYOUT_H

#include "runtimes/runtime.h"

#define MW_JVM_OLDEST 11
#define MW_JVM_NEWEST 25
#define MW_JVM_WORD UINT64_C(8)

/* A field, the first and last release that must have it, and its names; "::" is a type's size. */
/* clang-format off */
#define MW_JVM_FIELDS(ROW) \
	ROW(VERSION, 11, 25, "Abstract_VM_Version::_vm_major_version") \
	ROW(CALL_STUB_RETURN, 11, 25, "StubRoutines::_call_stub_return_address") \
	ROW(HEAPS, 11, 25, "CodeCache::_heaps") \
	ROW(ARRAY_LENGTH, 11, 25, "GrowableArrayBase::_len", "GenericGrowableArray::_len") \
	ROW(ARRAY_DATA, 11, 25, "GrowableArray<int>::_data") \
	ROW(HEAP_MEMORY, 11, 25, "CodeHeap::_memory") \
	ROW(HEAP_SEGMENT_MAP, 11, 25, "CodeHeap::_segmap") \
	ROW(HEAP_SEGMENT_SHIFT, 11, 25, "CodeHeap::_log2_segment_size") \
	ROW(SPACE_LOW, 11, 25, "VirtualSpace::_low_boundary") \
	ROW(SPACE_HIGH, 11, 25, "VirtualSpace::_high_boundary") \
	ROW(BLOCK_BYTES, 11, 25, "HeapBlock::") \
	ROW(BLOCK_USED, 11, 25, "HeapBlock::Header::_used") \
	ROW(BLOB_NAME, 11, 25, "CodeBlob::_name") \
	ROW(BLOB_SIZE, 11, 25, "CodeBlob::_size") \
	ROW(BLOB_FRAME_WORDS, 11, 25, "CodeBlob::_frame_size") \
	ROW(BLOB_FRAME_COMPLETE, 11, 25, "CodeBlob::_frame_complete_offset") \
	ROW(BLOB_CODE_BEGIN, 11, 22, "CodeBlob::_code_begin") \
	ROW(BLOB_CODE_OFFSET, 23, 25, "CodeBlob::_code_offset") \
	ROW(BLOB_DATA_OFFSET, 23, 24, "CodeBlob::_data_offset") \
	ROW(BLOB_MUTABLE_DATA, 25, 25, "CodeBlob::_mutable_data") \
	ROW(BLOB_RELOCATION_SIZE, 25, 25, "CodeBlob::_relocation_size") \
	ROW(NMETHOD_METHOD, 11, 25, "nmethod::_method", "CompiledMethod::_method") \
	ROW(NMETHOD_COMPILE_ID, 11, 25, "nmethod::_compile_id") \
	ROW(NMETHOD_ORIGINAL_PC, 11, 25, "nmethod::_orig_pc_offset") \
	ROW(NMETHOD_ENTRY, 11, 22, "nmethod::_verified_entry_point") \
	ROW(NMETHOD_ENTRY_OFFSET, 23, 25, "nmethod::_verified_entry_offset") \
	ROW(NMETHOD_PCS, 11, 25, "nmethod::_scopes_pcs_offset") \
	ROW(NMETHOD_METADATA, 11, 24, "nmethod::_metadata_offset") \
	ROW(NMETHOD_DEPENDENCIES, 11, 22, "nmethod::_dependencies_offset") \
	ROW(NMETHOD_SCOPES_BEGIN, 11, 22, "CompiledMethod::_scopes_data_begin") \
	ROW(NMETHOD_DEOPT_BEGIN, 11, 22, "CompiledMethod::_deopt_handler_begin") \
	ROW(NMETHOD_DEOPT_MH_BEGIN, 11, 22, "CompiledMethod::_deopt_mh_handler_begin") \
	ROW(NMETHOD_IMMUTABLE_DATA, 23, 25, "nmethod::_immutable_data") \
	ROW(NMETHOD_SCOPES_OFFSET, 23, 25, "nmethod::_scopes_data_offset") \
	ROW(NMETHOD_DEOPT_OFFSET, 23, 25, "nmethod::_deopt_handler_offset") \
	ROW(NMETHOD_DEOPT_MH_OFFSET, 23, 25, "nmethod::_deopt_mh_handler_offset") \
	ROW(PC_DESC_BYTES, 11, 25, "PcDesc::") \
	ROW(PC_DESC_PC, 11, 25, "PcDesc::_pc_offset") \
	ROW(PC_DESC_SCOPE, 11, 25, "PcDesc::_scope_decode_offset") \
	ROW(METHOD_CONST, 11, 25, "Method::_constMethod") \
	ROW(CONST_BYTES, 11, 25, "ConstMethod::") \
	ROW(CONST_POOL, 11, 25, "ConstMethod::_constants") \
	ROW(CONST_WORDS, 11, 25, "ConstMethod::_constMethod_size") \
	ROW(CONST_FLAGS, 11, 25, "ConstMethod::_flags._flags", "ConstMethod::_flags") \
	ROW(CONST_CODE_SIZE, 11, 25, "ConstMethod::_code_size") \
	ROW(CONST_NAME, 11, 25, "ConstMethod::_name_index") \
	ROW(POOL_BYTES, 11, 25, "ConstantPool::") \
	ROW(POOL_LENGTH, 11, 25, "ConstantPool::_length") \
	ROW(POOL_HOLDER, 11, 25, "ConstantPool::_pool_holder") \
	ROW(POOL_SOURCE_FILE, 15, 25, "ConstantPool::_source_file_name_index") \
	ROW(CLASS_SOURCE_FILE, 11, 13, "InstanceKlass::_source_file_name_index") \
	ROW(CLASS_NAME, 11, 25, "Klass::_name") \
	ROW(CLASS_SUPER, 11, 25, "Klass::_super") \
	ROW(CLASS_LOADER_DATA, 11, 25, "Klass::_class_loader_data") \
	ROW(SYMBOL_LENGTH, 11, 25, "Symbol::_length") \
	ROW(SYMBOL_BODY, 11, 25, "Symbol::_body[0]")
/* clang-format on */

enum mw_jvm_field_id {
#define MW_JVM_FIELD_ID(id, ...) MW_JVM_##id,
	MW_JVM_FIELDS(MW_JVM_FIELD_ID)
#undef MW_JVM_FIELD_ID
	MW_JVM_FIELD_COUNT
};

struct mw_jvm_field {
	uint64_t offset;   /* A static field's address, or a type's size. */
	uint8_t len_bytes; /* 0 unless it is a number or a pointer. */
	bool is_signed, exists;
};

struct mw_jvm_layout {
	unsigned version; /* Java's feature release. */
	struct mw_jvm_field fields[MW_JVM_FIELD_COUNT];
};

enum mw_jvm_layout_state {
	MW_JVM_NOT_STARTED, /* The JVM fills its tables as it starts: ask again. */
	MW_JVM_KNOWN,
	MW_JVM_UNKNOWN, /* There has been a warning. */
};

/* layout starts as zeros. */
enum mw_jvm_layout_state mw_jvm_layout_read(struct mw_jvm_layout *layout,
					    const struct mw_runtime_file *file,
					    struct mw_memory memory);

/* A series of reads. One that fails gives 0 and sets `failed`, so one check covers them all. */
struct mw_jvm_reader {
	const struct mw_jvm_layout *layout;
	struct mw_memory memory;
	bool is_late; /* As in mw_script_step. */
	bool failed;
};

static inline bool mw_jvm_has(const struct mw_jvm_reader *reader, enum mw_jvm_field_id id)
{
	return reader->layout->fields[id].exists;
}

static inline uint64_t mw_jvm_offset(const struct mw_jvm_reader *reader, enum mw_jvm_field_id id)
{
	return reader->layout->fields[id].offset;
}

uint64_t mw_jvm_word(struct mw_jvm_reader *reader, uint64_t addr);

/* A field of the object at addr, which is 0 for a static one. Signed ones are extended. */
uint64_t mw_jvm_get(struct mw_jvm_reader *reader, uint64_t addr, enum mw_jvm_field_id id);

#endif
