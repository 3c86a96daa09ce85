// Package headertest compares Go's idea of a C library with the library's own
// headers. Each comparison is a static assertion, which g++ checks.
package headertest

import (
	"cmp"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"os/exec"
	"reflect"
	"strings"
	"testing"
)

// prelude spells each C type as describe spells the Go type that may stand for it.
const prelude = `
#include <cstddef>
#include <cstdint>
#include <type_traits>
template <size_t Bytes> struct Integer;
template <size_t Bytes> struct Real;
template <size_t Bytes> struct Struct;
template <class Target> struct Pointer;
template <class Result, class... Parameters> struct Function;
struct Any;

template <class Go, class C> constexpr bool fits = false;
template <class C> constexpr bool fits<Any, C> = true;
template <size_t N, class C> constexpr bool fits<Integer<N>, C> = sizeof(C) == N && (std::is_integral_v<C> || std::is_enum_v<C>);
template <size_t N, class C> constexpr bool fits<Real<N>, C> = sizeof(C) == N && std::is_floating_point_v<C>;
template <size_t N, class C> constexpr bool fits<Struct<N>, C> = sizeof(C) == N && std::is_class_v<C>;
template <class Go, class C> constexpr bool fits<Pointer<Go>, C*> = fits<Go, std::remove_cv_t<C>>;
template <class R, class... Go, class S, class... C> constexpr bool fits<Function<R, Go...>, S(C...)> = fits<R, S> && (fits<Go, C> && ...);
`

// Claims is a list of statements about a header.
type Claims struct{ source strings.Builder }

func (c *Claims) assert(format string, args ...any) {
	fmt.Fprintf(&c.source, "static_assert(%s);\n", fmt.Sprintf(format, args...))
}

// Constants claims that each number in the constants of a Go file equals the C
// name in the comment beside it.
func (c *Claims) Constants(t testing.TB, path string) {
	t.Helper()
	file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.ParseComments)
	if err != nil {
		t.Fatal(err)
	}
	for node := range ast.Preorder(file) {
		if spec, ok := node.(*ast.ValueSpec); ok && len(spec.Values) == 1 {
			if number, ok := spec.Values[0].(*ast.BasicLit); ok {
				c.assert("%s == %s", cmp.Or(strings.TrimSpace(spec.Comment.Text()), spec.Names[0].Name), number.Value)
			}
		}
	}
}

// Functions claims that each function of a table for [library.Library.Bind]
// has the parameters and the result of its symbol.
func (c *Claims) Functions(table reflect.Type) {
	for field := range table.Fields() {
		parts := []string{describe(field.Type.Out(0))}
		for in := range field.Type.Ins() {
			parts = append(parts, describe(in))
		}
		c.assert("fits<Function<%s>, decltype(%s)>", strings.Join(parts, ", "), field.Tag.Get("symbol"))
	}
}

// Struct claims that a Go struct lies as a C struct does. The tag c names each field.
func (c *Claims) Struct(t reflect.Type, name string) {
	c.assert("sizeof(%s) == %d && alignof(%[1]s) == %[3]d", name, t.Size(), t.Align())
	for field := range t.Fields() {
		c.assert("offsetof(%s, %s) == %d && sizeof(%[1]s::%[2]s) == %[4]d", name, field.Tag.Get("c"), field.Offset, field.Type.Size())
	}
}

func describe(t reflect.Type) string {
	switch t.Kind() {
	case reflect.Uintptr, reflect.UnsafePointer:
		return "Pointer<Any>"
	case reflect.String:
		return "Pointer<Integer<1>>"
	case reflect.Pointer:
		return fmt.Sprintf("Pointer<%s>", describe(t.Elem()))
	case reflect.Float32, reflect.Float64:
		return fmt.Sprintf("Real<%d>", t.Size())
	case reflect.Struct, reflect.Array:
		return fmt.Sprintf("Struct<%d>", t.Size())
	}
	return fmt.Sprintf("Integer<%d>", t.Size())
}

// Check returns what the compiler has against the claims. It skips the test if
// $CUDA_INCLUDE, which scripts/with-cuda sets, is not set.
func (c *Claims) Check(t testing.TB, header string) error {
	t.Helper()
	folder := os.Getenv("CUDA_INCLUDE")
	if folder == "" {
		t.Skip("CUDA_INCLUDE is not set")
	}
	compiler := exec.CommandContext(t.Context(), "g++", "-std=c++17", "-fsyntax-only", "-idirafter", folder, "-xc++", "-")
	compiler.Stdin = strings.NewReader(fmt.Sprintf("#include <%s>\n%s%s", header, prelude, c.source.String()))
	if output, err := compiler.CombinedOutput(); err != nil {
		return fmt.Errorf("%s disagrees: %w\n%s\nThe claims:\n%s", header, err, output, c.source.String())
	}
	return nil
}
