package release_test

import (
	"bytes"
	"fmt"
	"go/format"
	"go/types"
	"maps"
	"slices"
	"strings"
)

// declarations returns what pkg exports, as Go without function bodies. Unlike the
// compiler's export data, that can be read in a review, and by any later Go.
func declarations(pkg *types.Package) (string, error) {
	p := &printer{pkg: pkg, imports: map[string]string{}}
	for _, name := range pkg.Scope().Names() {
		if object := pkg.Scope().Lookup(name); object.Exported() {
			p.object(object)
		}
	}
	head := "// Code generated from the release by test/release. DO NOT EDIT.\n\npackage " + pkg.Name() + "\n\n"
	for _, path := range slices.Sorted(maps.Keys(p.imports)) {
		head += fmt.Sprintf("import %s %q\n", p.imports[path], path)
	}
	source, err := format.Source([]byte(head + p.out.String()))
	return string(source), err
}

type printer struct {
	pkg *types.Package
	// imports has the name of each package that has been mentioned, by its path.
	imports map[string]string
	out     bytes.Buffer
}

func (p *printer) qualify(other *types.Package) string {
	if other == p.pkg {
		return ""
	}
	p.imports[other.Path()] = other.Name()
	return other.Name()
}

func (p *printer) text(t types.Type) string { return types.TypeString(t, p.qualify) }

func (p *printer) object(object types.Object) {
	p.out.WriteString("\n")
	switch o := object.(type) {
	case *types.Const:
		kind := p.text(o.Type())
		if strings.HasPrefix(kind, "untyped ") {
			kind = ""
		}
		fmt.Fprintf(&p.out, "const %s %s = %s\n", o.Name(), kind, o.Val().ExactString())
	case *types.Var:
		fmt.Fprintf(&p.out, "var %s %s\n", o.Name(), p.text(o.Type()))
	case *types.Func:
		p.function(o)
	case *types.TypeName:
		named, ok := o.Type().(*types.Named)
		if !ok {
			fmt.Fprintf(&p.out, "type %s = %s\n", o.Name(), p.text(types.Unalias(o.Type())))
			return
		}
		fmt.Fprintf(&p.out, "type %s %s\n", p.text(named), p.definition(named))
		for method := range named.Methods() {
			if method.Exported() {
				p.function(method)
			}
		}
		p.seals(named)
	}
}

func (p *printer) function(f *types.Func) {
	p.out.WriteString("func ")
	if receiver := f.Signature().Recv(); receiver != nil {
		fmt.Fprintf(&p.out, "(%s) ", p.text(receiver.Type()))
	}
	p.out.WriteString(f.Name())
	types.WriteSignature(&p.out, f.Signature(), p.qualify)
	if f.Signature().TypeParams() != nil {
		p.out.WriteString(" {}") // Go wants a body here, but nothing reads it.
	}
	p.out.WriteString("\n")
}

// seals gives a type the method that stands for the unexported ones of each interface that it implements.
func (p *printer) seals(named *types.Named) {
	for _, name := range p.pkg.Scope().Names() {
		object, isType := p.pkg.Scope().Lookup(name).(*types.TypeName)
		if !isType || !object.Exported() || types.IsInterface(named) {
			continue
		}
		if i, ok := object.Type().Underlying().(*types.Interface); ok && sealed(i) {
			for _, receiver := range []types.Type{named, types.NewPointer(named)} {
				if types.Implements(receiver, i) {
					fmt.Fprintf(&p.out, "func (%s) is%s()\n", p.text(receiver), name)
					break
				}
			}
		}
	}
}

// sealed says whether only the interface's own package can implement it.
func sealed(i *types.Interface) bool {
	return slices.ContainsFunc(slices.Collect(i.Methods()), func(method *types.Func) bool { return !method.Exported() })
}

func (p *printer) definition(named *types.Named) string {
	switch t := named.Underlying().(type) {
	case *types.Struct:
		return p.fields(t)
	case *types.Interface:
		return p.methods(named.Obj().Name(), t)
	}
	return p.text(named.Underlying())
}

// methods has one that stands for all unexported ones.
func (p *printer) methods(name string, i *types.Interface) string {
	var methods string
	for method := range i.Methods() {
		if method.Exported() {
			methods += method.Name() + strings.TrimPrefix(p.text(method.Type()), "func") + "\n"
		}
	}
	if sealed(i) {
		methods += "is" + name + "()\n"
	}
	return "interface {\n" + methods + "}"
}

// fields leaves out unexported ones, but keeps whether the struct can be compared.
func (p *printer) fields(s *types.Struct) string {
	var fields, incomparable string
	for field := range s.Fields() {
		switch {
		case field.Exported() && field.Embedded():
			fields += p.text(field.Type()) + "\n"
		case field.Exported():
			fields += field.Name() + " " + p.text(field.Type()) + "\n"
		case !types.Comparable(field.Type()):
			incomparable = "_ func()\n"
		}
	}
	return "struct {\n" + fields + incomparable + "}"
}
