//! What stands for the handling of forks on a target that has none.

use std::sync::{Arc, OnceLock};

#[derive(Clone, Copy)]
pub(crate) struct Origin;

impl Origin {
    pub fn here() -> Self {
        Self
    }

    pub fn is_inherited(self) -> bool {
        false
    }
}

pub(crate) struct PerProcess<T>(OnceLock<Arc<T>>);

impl<T: Default> PerProcess<T> {
    pub const fn new() -> Self {
        Self(OnceLock::new())
    }

    pub fn get(&self) -> Arc<T> {
        Arc::clone(self.0.get_or_init(Arc::default))
    }
}
