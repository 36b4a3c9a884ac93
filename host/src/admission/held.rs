//! A value together with the memory that is counted for it.

use std::ops::{Deref, DerefMut};

use bytes::Bytes;

use super::account::Charge;
use super::allocator;
use crate::tool::Error;

/// Freeing more than this in small pieces would hold up the runtime.
const MAX_QUICK_DROP: usize = 8 << 20;

/// The memory stays counted until the value has been freed, which for a large one is on another thread.
#[derive(Default)]
pub(crate) struct Held<T: Default + Send + 'static> {
    value: T,
    /// `None` for a value that no call has measured yet, or that is too small to count.
    pub charge: Option<Charge>,
}

impl<T: Default + Send + 'static> Held<T> {
    pub fn new(value: T, charge: Option<Charge>) -> Held<T> {
        Held { value, charge }
    }

    pub fn size(&self) -> usize {
        self.charge.as_ref().map_or(0, Charge::amount)
    }

    /// Waits until the budget has room for the value to grow to `size`.
    pub async fn resize(&mut self, size: usize) -> Result<(), Error> {
        match &mut self.charge {
            Some(charge) => charge.resize(size).await,
            None => Ok(()),
        }
    }

    /// Corrects the count, after the value has changed.
    pub fn set_size(&mut self, size: usize) {
        if let Some(charge) = &mut self.charge {
            charge.force(size);
        }
    }

    pub fn into_parts(mut self) -> (T, Option<Charge>) {
        (std::mem::take(&mut self.value), self.charge.take())
    }
}

impl<T: Default + Send + 'static> Deref for Held<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

impl<T: Default + Send + 'static> DerefMut for Held<T> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.value
    }
}

impl<T: Default + Send + 'static> Drop for Held<T> {
    fn drop(&mut self) {
        if self.size() > MAX_QUICK_DROP {
            let (value, charge) = (std::mem::take(&mut self.value), self.charge.take());
            // If no thread can be started, the closure is dropped here, which frees both too.
            let _ = std::thread::Builder::new().name("toolcrib-free".into()).spawn(move || {
                drop(value);
                allocator::release_free_memory();
                drop(charge);
            });
        }
    }
}

impl Charge {
    /// Makes this the charge for `bytes`, until their last copy is dropped.
    pub fn hold(mut self, bytes: Vec<u8>) -> Bytes {
        struct Owner {
            bytes: Vec<u8>,
            _charge: Charge,
        }

        impl AsRef<[u8]> for Owner {
            fn as_ref(&self) -> &[u8] {
                &self.bytes
            }
        }

        self.force(bytes.len());
        Bytes::from_owner(Owner { bytes, _charge: self })
    }
}
