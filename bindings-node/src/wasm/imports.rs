//! All that the module asks of JavaScript. None of it calls back into the module.

use wasm_bindgen::prelude::*;

use crate::convert;

#[wasm_bindgen(js_namespace = host)]
extern "C" {
    /// In milliseconds.
    pub fn now() -> f64;
    pub fn date() -> f64;
    pub fn first_owner() -> f64;
    pub fn random(bytes: &mut [u8]);
    pub fn exception(code: String, message: String) -> JsValue;
    /// Throws, and keeps everything out of the module from then on.
    pub fn panicked(message: &str);

    /// Asks for a `run` and a `drain`.
    pub fn wake(id: f64);
    /// Asks for an `elapsed` at this time, in place of the last, or at none.
    pub fn alarm(id: f64, at: Option<f64>);
    /// Asks for an `opened` or a `failed`. The target is JSON.
    pub fn connect(id: f64, stream: f64, target: &str);
    pub fn write(id: f64, stream: f64, bytes: &[u8]);
    pub fn close(id: f64, stream: f64);
    pub fn gone(id: f64);
}

#[wasm_bindgen]
extern "C" {
    pub type Setting;
    #[wasm_bindgen(method, getter)]
    fn name(this: &Setting) -> String;
    #[wasm_bindgen(method, getter)]
    fn text(this: &Setting) -> Option<String>;
    #[wasm_bindgen(method, getter)]
    fn ms(this: &Setting) -> Option<f64>;

    pub type Terms;
    #[wasm_bindgen(method, getter = timeoutMs)]
    fn timeout_ms(this: &Terms) -> Option<f64>;
    #[wasm_bindgen(method, getter)]
    fn shared(this: &Terms) -> Option<bool>;
    #[wasm_bindgen(method, getter)]
    fn limit(this: &Terms) -> Option<f64>;
    #[wasm_bindgen(method, getter)]
    fn owner(this: &Terms) -> Option<f64>;
    #[wasm_bindgen(method, getter)]
    fn label(this: &Terms) -> Option<String>;
    #[wasm_bindgen(method, getter = maxHoldMs)]
    fn max_hold_ms(this: &Terms) -> Option<f64>;
}

impl From<Setting> for convert::Setting {
    fn from(it: Setting) -> Self {
        Self { name: it.name(), text: it.text(), ms: it.ms() }
    }
}

impl From<Terms> for convert::Terms {
    fn from(it: Terms) -> Self {
        Self {
            timeout_ms: it.timeout_ms(),
            shared: it.shared(),
            limit: it.limit(),
            owner: it.owner(),
            label: it.label(),
            max_hold_ms: it.max_hold_ms(),
        }
    }
}
