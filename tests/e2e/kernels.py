"""Short ways to write requests for the `llvm` kind."""


def function(name, signature, body):
    """`signature` is the header with @ for the name; `;` parts the body's lines."""
    return f"define {signature.replace('@', '@' + name)} {{\n" + body.replace(";", "\n") + "\n}\n"


def alone(signature, body, prelude="", **fields):
    """A kernel that is its own reference."""
    source = prelude + "\n" + function("tgt", signature, body)
    return {
        "kernel": {"kind": "llvm", "source": source, "function": "tgt"},
        "timing": False,
        "prove": False,
        **fields,
    }


def pair(signature, reference, kernel, prelude="", **fields):
    request = alone(signature, kernel, prelude + "\n" + function("src", signature, reference), **fields)
    return {**request, "reference": {"kind": "llvm", "function": "src"}}


def loop(body, carried="i32", result="ret i32 %s"):
    """Runs `body` for %i from 0 below %n. It reads the running value %s and defines the next, %t."""
    return (
        f"e:; br label %h; h:; %i = phi i32 [0, %e], [%j, %b]"
        f"; %s = phi {carried} [zeroinitializer, %e], [%t, %b]"
        f"; %c = icmp ult i32 %i, %n; br i1 %c, label %b, label %x; b:; {body}; %j = add i32 %i, 1"
        f"; br label %h; x:; {result}"
    )


def buffer(kind, count, access="in", **more):
    return {"type": kind, "count": count, "access": access, **more}


def result_of(service, request):
    return service.check(request)["results"][0]
