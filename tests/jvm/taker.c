/* Native methods of Shapes.java. */
#include <jni.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

JNIEXPORT void Java_Shapes_take(JNIEnv *env, jclass shapes, jint bytes);
JNIEXPORT void Java_Shapes_callBack(JNIEnv *env, jclass shapes, jint bytes);
JNIEXPORT void call_pointer(void (*function)(int), int bytes);

static void *volatile kept;

static void call_java(JNIEnv *env, jclass shapes, const char *name, jint bytes)
{
	(*env)->CallStaticVoidMethod(env, shapes,
				     (*env)->GetStaticMethodID(env, shapes, name, "(I)V"), bytes);
}

static __attribute__((noinline)) void map_pages(size_t bytes)
{
	kept = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (kept == MAP_FAILED)
		abort();
	memset(kept, 1, bytes);
	kept = NULL;
}

static __attribute__((noinline)) void allocate_block(size_t bytes)
{
	kept = malloc(bytes);
}

/* The test for 0 is here, since in Java a branch that was never taken would not be compiled. */
void Java_Shapes_take(JNIEnv *env, jclass shapes, jint bytes)
{
	if (!bytes)
		return;
	map_pages((size_t)bytes);
	allocate_block((size_t)bytes);
	call_java(env, shapes, "printStack", bytes);
}

void Java_Shapes_callBack(JNIEnv *env, jclass shapes, jint bytes)
{
	call_java(env, shapes, "calledBack", bytes);
	kept = NULL;
}

void call_pointer(void (*function)(int), int bytes)
{
	function(bytes);
	kept = NULL;
}
