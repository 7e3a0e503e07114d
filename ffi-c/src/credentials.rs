//! Credentials from a callback.

use std::ffi::{c_char, c_void};

use dlock_core::Credentials;

use crate::boundary::{enter, optional_text, required};
use crate::options::dlock_client_options;
use crate::status::dlock_status;

/// What a credentials callback fills in. It lasts only until the callback returns.
pub struct dlock_credentials {
    core: Credentials,
}

/// Sets the login for one new connection, and returns whether it could.
pub type dlock_credentials_callback = Option<
    unsafe extern "C" fn(user_data: *mut c_void, credentials: *mut dlock_credentials) -> bool,
>;

/// Says that dlock has made its last use of `user_data`.
pub type dlock_free_callback = Option<unsafe extern "C" fn(user_data: *mut c_void)>;

struct Lent(*mut c_void, dlock_free_callback);

// SAFETY: the pointer is only handed back, and the header says that this is on other threads.
unsafe impl Send for Lent {}
// SAFETY: as above.
unsafe impl Sync for Lent {}

impl Drop for Lent {
    fn drop(&mut self) {
        // SAFETY: the caller gave this function for this pointer.
        self.1.inspect(|free| unsafe { free(self.0) });
    }
}

/// Has `callback` asked for the login of each new connection, as cloud IAM tokens need. It runs on
/// threads of dlock's, perhaps on several at once, and may block. That can be after the client is
/// freed, so `user_data` must stay valid until `free_user_data` is called. That may be NULL, and
/// must not call dlock.
#[unsafe(no_mangle)]
pub extern "C" fn dlock_client_options_set_credentials(
    options: Option<&mut dlock_client_options>,
    callback: dlock_credentials_callback,
    user_data: *mut c_void,
    free_user_data: dlock_free_callback,
) -> dlock_status {
    enter(|| {
        let (options, callback) = (required("options", options)?, required("callback", callback)?);
        let lent = Lent(user_data, free_user_data);
        options.core = std::mem::take(&mut options.core).credentials(move || {
            let (Lent(user_data, _), mut filled) =
                (&lent, dlock_credentials { core: Credentials::default() });
            // SAFETY: the caller gave this function for this pointer, which has not been freed.
            if unsafe { callback(*user_data, &mut filled) } {
                Ok(filled.core)
            } else {
                Err("it returned false")
            }
        });
        Ok(())
    })
}

/// Copies in a user name and a password. For one that is NULL, the client's own is used.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dlock_credentials_set(
    credentials: Option<&mut dlock_credentials>,
    username: *const c_char,
    password: *const c_char,
) -> dlock_status {
    enter(|| {
        // SAFETY: by the header's rules, each is NULL or a C string.
        let texts =
            unsafe { [optional_text("username", username)?, optional_text("password", password)?] };
        let [username, password] = texts.map(|text| text.map(str::to_owned));
        required("credentials", credentials)?.core = Credentials { username, password };
        Ok(())
    })
}
