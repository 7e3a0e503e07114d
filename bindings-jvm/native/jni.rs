//! The few JNI operations that the glue needs, and the panic boundary.
//!
//! The types here are arguments of native methods. Only the JVM makes them, and they cannot leave
//! their thread, so each is valid wherever the glue uses it.

use dlock_core::{Error, Result, bridge};
use jni_sys::{JNIEnv, JNINativeInterface__1_2, jbyteArray, jclass, jsize, jvalue};

use crate::wire::Wire;

/// The calling thread's JNI environment.
#[repr(transparent)]
pub struct Env(*mut JNIEnv);

/// The class `dev.dlock.Native`.
#[repr(transparent)]
pub struct Class(jclass);

/// A `byte[]`. It is null only as the result of a method that throws.
#[repr(transparent)]
#[derive(Default)]
pub struct Bytes(jbyteArray);

impl Env {
    /// Runs a native method's body. An error or a panic becomes a `DlockException`.
    pub fn run<T: Default>(&self, class: Class, body: impl FnOnce() -> Result<T>) -> T {
        bridge::guard(body).and_then(|result| result).unwrap_or_else(|error| {
            self.throw(&class, &error);
            T::default()
        })
    }

    pub fn unpack(&self, array: Bytes) -> Vec<u8> {
        let jni = self.functions();
        // SAFETY: `Native` never passes null, and the buffer is as long as the array.
        unsafe {
            let length = (jni.GetArrayLength)(self.0, array.0);
            let mut bytes = vec![0; length as usize];
            (jni.GetByteArrayRegion)(self.0, array.0, 0, length, bytes.as_mut_ptr().cast());
            bytes
        }
    }

    /// Null if the heap is full, and then an `OutOfMemoryError` is pending.
    pub fn pack(&self, value: &impl Wire) -> Bytes {
        let (jni, mut bytes) = (self.functions(), Vec::with_capacity(64));
        value.write(&mut bytes);
        let length = jsize::try_from(bytes.len()).expect("a result fits an array");
        // SAFETY: the array is checked for null, and is as long as the buffer.
        unsafe {
            let array = (jni.NewByteArray)(self.0, length);
            if !array.is_null() {
                (jni.SetByteArrayRegion)(self.0, array, 0, length, bytes.as_ptr().cast());
            }
            Bytes(array)
        }
    }

    /// Goes through `Native.raise`, because JNI's own `ThrowNew` does not take real UTF-8.
    fn throw(&self, class: &Class, error: &Error) {
        let (jni, message) = (self.functions(), self.pack(&error.to_string()));
        if message.0.is_null() {
            return;
        }
        let arguments = [jvalue { i: error.kind() as i32 }, jvalue { l: message.0 }];
        // SAFETY: no exception is pending, and the arguments match the signature. The exception
        // that `raise` or a failed look-up leaves pending is followed by no other JNI call.
        unsafe {
            let (name, signature) = (c"raise".as_ptr(), c"(I[B)V".as_ptr());
            let raise = (jni.GetStaticMethodID)(self.0, class.0, name, signature);
            if !raise.is_null() {
                (jni.CallStaticVoidMethodA)(self.0, class.0, raise, arguments.as_ptr());
            }
        }
    }

    fn functions(&self) -> &JNINativeInterface__1_2 {
        // SAFETY: the environment is valid during the call, and every JVM has JNI 1.2's functions.
        unsafe { &(**self.0).v1_2 }
    }
}
