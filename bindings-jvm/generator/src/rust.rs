//! The Rust side: a struct for each record, and an exported entry point for each function.

use heck::ToLowerCamelCase;

use crate::NOTICE;
use crate::model::{Function, Interface, Record, Shape, join};

pub fn file(interface: &Interface) -> String {
    let records = join(&interface.records, "\n", record);
    let functions = join(&interface.functions, "\n", function);
    format!(
        "//! {NOTICE}

use crate::api;
use crate::jni::{{Bytes, Class, Env}};
use crate::wire::Wire;

{records}
{functions}"
    )
}

fn type_name(shape: &Shape) -> String {
    match shape {
        Shape::Scalar(name, ..) => (*name).to_owned(),
        Shape::Text => "String".to_owned(),
        Shape::Blob => "Vec<u8>".to_owned(),
        Shape::Record(name) => name.clone(),
        Shape::Optional(inner) => format!("Option<{}>", type_name(inner)),
        Shape::List(inner) => format!("Vec<{}>", type_name(inner)),
    }
}

fn record(Record { name, doc, fields }: &Record) -> String {
    let declared =
        join(fields, "", |it| format!("    pub {}: {},\n", it.name, type_name(&it.shape)));
    let reads = join(fields, "", |it| format!("            {}: Wire::read(input),\n", it.name));
    let writes = join(fields, "", |it| format!("        self.{}.write(output);\n", it.name));
    format!(
        "/// {doc}
pub struct {name} {{
{declared}}}

impl Wire for {name} {{
    fn read(input: &mut &[u8]) -> Self {{
        Self {{
{reads}        }}
    }}

    fn write(&self, output: &mut Vec<u8>) {{
{writes}    }}
}}
"
    )
}

fn function(function: &Function) -> String {
    let (scalars, packed) = function.split();
    let mut parameters = join(scalars, "", |it| format!(", {}: {}", it.name, type_name(&it.shape)));
    let mut body = Vec::new();
    if !packed.is_empty() {
        parameters += ", packed: Bytes";
        body.push("let input = &mut &env.unpack(packed)[..];".to_owned());
    }
    for slot in packed {
        body.push(format!("let {}: {} = Wire::read(input);", slot.name, type_name(&slot.shape)));
    }
    let arguments = join(&function.arguments, ", ", |it| it.name.clone());
    let call = format!("api::{}({arguments})", function.name);
    let attempt = if function.throws { "?" } else { "" };
    let returns = match &function.result {
        None => {
            body.extend([format!("{call}{attempt};"), "Ok(())".to_owned()]);
            String::new()
        }
        Some(shape) => {
            let name = type_name(shape);
            body.push(format!("let result: {name} = {call}{attempt};"));
            let (value, crossing) = match function.packed_result() {
                Some(_) => ("env.pack(&result)", "Bytes"),
                None => ("result", name.as_str()),
            };
            body.push(format!("Ok({value})"));
            format!(" -> {crossing}")
        }
    };
    let body = join(body, "", |line| format!("        {line}\n"));
    let symbol = format!("Java_dev_dlock_Native_{}0", function.name.to_lower_camel_case());
    format!(
        "// SAFETY: JNI reserves this name for the method of `Native` that has the same signature.
#[unsafe(no_mangle)]
extern \"system\" fn {symbol}(env: Env, class: Class{parameters}){returns} {{
    env.run(class, || {{
{body}    }})
}}
"
    )
}
