//! The Java side: the package-private class `Native`, with the records and the native methods.

use heck::ToLowerCamelCase;

use crate::NOTICE;
use crate::model::{Function, Interface, Record, Shape, Slot, join};

pub fn file(interface: &Interface) -> String {
    let records = join(&interface.records, "\n", record);
    let functions = join(&interface.functions, "\n", function);
    format!(
        "// {NOTICE}
package dev.dlock;

import java.util.List;

/** The native library's interface. Call {{@link Library#load}} first. */
final class Native {{
  private Native() {{}}

  /** Called by a native method that fails, on the thread that called it. */
  private static void raise(int kind, byte[] message) {{
    throw DlockException.of(kind, new Wire.Reader(message).text());
  }}

{records}
{functions}}}
"
    )
}

fn type_name(shape: &Shape) -> String {
    let boxed = |shape: &Shape| match shape {
        Shape::Scalar(.., boxed) => (*boxed).to_owned(),
        other => type_name(other),
    };
    match shape {
        Shape::Scalar(_, name, _) => (*name).to_owned(),
        Shape::Text => "String".to_owned(),
        Shape::Blob => "byte[]".to_owned(),
        Shape::Record(name) => name.clone(),
        Shape::Optional(inner) => boxed(inner),
        Shape::List(inner) => format!("List<{}>", boxed(inner)),
    }
}

fn declare(slot: &Slot) -> String {
    format!("{} {}", type_name(&slot.shape), slot.name.to_lower_camel_case())
}

/// An expression that reads a value from `in`.
fn read(shape: &Shape) -> String {
    match shape {
        Shape::Scalar(name, ..) => format!("in.{name}()"),
        Shape::Text => "in.text()".to_owned(),
        Shape::Blob => "in.blob()".to_owned(),
        Shape::Record(name) => format!("{name}.read(in)"),
        Shape::Optional(inner) => format!("in.bool() ? {} : null", read(inner)),
        Shape::List(inner) => format!("in.list(() -> {})", read(inner)),
    }
}

/// A statement that writes the slot to `out`. Errors call it by its declared name.
fn write(slot: &Slot) -> String {
    fn value(shape: &Shape, it: &str, what: &str) -> String {
        match shape {
            Shape::Scalar(name, ..) => format!("out.{name}({it});"),
            Shape::Text => format!("out.text(\"the {what}\", {it});"),
            Shape::Blob => format!("out.blob(\"the {what}\", {it});"),
            Shape::Record(_) => format!("{it}.write(out);"),
            Shape::Optional(inner) => format!("if (out.present({it})) {}", value(inner, it, what)),
            Shape::List(inner) => {
                let item = format!("{it}Item");
                format!("for (var {item} : out.counted({it})) {}", value(inner, &item, what))
            }
        }
    }
    value(&slot.shape, &slot.name.to_lower_camel_case(), &slot.name.replace('_', " "))
}

fn record(Record { name, doc, fields }: &Record) -> String {
    let declared = join(fields, ", ", declare);
    let reads = join(fields, ",", |it| format!("\n          {}", read(&it.shape)));
    let writes = join(fields, "", |it| format!("      {}\n", write(it)));
    format!(
        "  /** {doc} */
  record {name}({declared}) {{
    static {name} read(Wire.Reader in) {{
      return new {name}({reads});
    }}

    void write(Wire.Writer out) {{
{writes}    }}
  }}
"
    )
}

fn function(function: &Function) -> String {
    let (name, doc) = (function.name.to_lower_camel_case(), &function.doc);
    let (scalars, packed) = function.split();
    let mut crossing: Vec<_> = scalars.iter().copied().map(declare).collect();
    let mut passed: Vec<_> = scalars.iter().map(|it| it.name.to_lower_camel_case()).collect();
    let mut body = Vec::new();
    if !packed.is_empty() {
        crossing.push("byte[] packed".to_owned());
        passed.push("out.bytes()".to_owned());
        body.push("var out = new Wire.Writer();".to_owned());
        body.extend(packed.into_iter().map(write));
    }
    let call = format!("{name}0({})", passed.join(", "));
    let returns = function.result.as_ref().map_or_else(|| "void".to_owned(), type_name);
    let native_returns = if let Some(shape) = function.packed_result() {
        body.push(format!("var in = new Wire.Reader({call});"));
        body.push(format!("return {};", read(shape)));
        "byte[]"
    } else {
        body.push(format!("{}{call};", if function.result.is_some() { "return " } else { "" }));
        &returns
    };
    let (declared, crossing) = (join(&function.arguments, ", ", declare), crossing.join(", "));
    let body = join(body, "", |line| format!("    {line}\n"));
    format!(
        "  /** {doc} */
  static {returns} {name}({declared}) {{
{body}  }}

  private static native {native_returns} {name}0({crossing});
"
    )
}
