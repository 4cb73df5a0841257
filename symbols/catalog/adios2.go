package catalog

import (
	"fmt"
	"strings"

	"iotrace/aggregate/profile"
)

// Pieces of the mangled names in namespace adios2::core, as they are with libstdc++.
const (
	adios2Core   = "_ZN6adios24core"
	adios2String = "NSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEE"
	// ADIOS2Open is the function that opens an engine without a communicator. Every release has it.
	ADIOS2Open = adios2Core + "2IO4OpenERK" + adios2String + "NS_4ModeE"
)

// adios2Rows holds the functions of ADIOS2's core, which the bindings for C, C++, Fortran and Python all call.
// A method's first argument is its object.
func adios2Rows() []Function {
	t := &table{base: Function{Layer: profile.LayerADIOS2, Handles: HandlesEngine, Size: SizeBelow}}
	add := func(name string, row Function, symbols ...string) {
		row.Flags |= FlagFileName // Where a call has no name, it may take its engine's.
		t.add("adios2::"+name, row)
		t.rows[len(t.rows)-1].Symbols = symbols
	}
	open := Function{Op: "open", Effect: EffectOpen, Args: Args{Name: 2}}
	add("IO::Open", open, ADIOS2Open)
	add("IO::Open", open, adios2Core+"2IO4OpenERK"+adios2String+"PKcm")
	add("IO::Open", open, ADIOS2Open+"NS_6helper4CommE", ADIOS2Open+"NS_6helper4CommEPKcm")
	add("Engine::Close", closer(), adios2Core+"6Engine5CloseEi")

	// The steps are virtual. Each engine has rows of its own, as one can hand a call on to another.
	for engine := range strings.FieldsSeq("BP3Writer BP3Reader BP4Writer BP4Reader BP5Writer BP5Reader " +
		"HDF5WriterP HDF5ReaderP SstWriter SstReader SscWriter SscReader DataManWriter DataManReader " +
		"DataSpacesWriter DataSpacesReader DaosWriter DaosReader MhsWriter MhsReader " +
		"CampaignReader TimeSeriesReader PluginEngine") {
		class := fmt.Sprint(adios2Core, "6engine", len(engine), engine)
		if engine == "PluginEngine" {
			class = "_ZN6adios26plugin12PluginEngine"
		}
		method := func(name, op, parameters string) {
			add("Engine::"+name, Function{Op: op, Args: onHandle}, fmt.Sprint(class, len(name), name, "E", parameters))
		}
		method("BeginStep", "other", "NS_8StepModeEf")
		for _, name := range []string{"EndStep", "PerformPuts", "PerformGets", "PerformDataWrite"} {
			method(name, "wait", "v")
		}
		if !strings.Contains(engine, "Reader") {
			method("Flush", "sync", "i")
		}
	}

	// The overloads that take a name, a value or a vector all end in these.
	put := Function{Op: "write", Flags: FlagData, Size: SizeVariable, Args: onVariable}
	get := put
	get.Op = "read"
	const putArray, getArray = "6Engine3PutI%[1]sEEvRNS0_8VariableIT_EEPK%[2]sNS_4ModeE",
		"6Engine3GetI%[1]sEEvRNS0_8VariableIT_EEP%[2]sNS_4ModeE"
	add("Engine::Put", put, append(adios2Numbers(putArray),
		adios2Core+"6Engine3PutERNS0_14VariableStructEPKvNS_4ModeE")...)
	add("Engine::Put", put, adios2Numbers("6Engine3PutI%[1]sEERNS0_8VariableIT_E4SpanER%[3]sbRK%[2]s")...)
	add("Engine::Get", get, append(adios2Numbers(getArray),
		adios2Core+"6Engine3GetERNS0_14VariableStructEPvNS_4ModeE")...)
	selected := get
	selected.Args.List = 4
	add("Engine::Get", selected,
		adios2Numbers("6Engine3GetI%[1]sEEvRNS0_8VariableIT_EEP%[2]sRKNS0_9SelectionENS_4ModeE")...)
	// A string that is yet to be read has no length.
	put.Args.Buffer, get.Args.List = 3, 3
	add("Engine::Put", put, adios2Core+fmt.Sprintf(putArray, adios2String, "SA_"))
	add("Engine::Get", get, adios2Core+fmt.Sprintf(getArray, adios2String, "SA_"))

	query := func(name string, args Args) {
		symbols := adios2Numbers("8VariableI%[1]sE" + fmt.Sprint(len(name), name, "Ev"))
		for i := range symbols {
			symbols[i] = strings.Replace(symbols[i], "_ZN", "_ZNK", 1)
		}
		add("Variable::"+name, Function{Flags: FlagSilent, Effect: EffectBlockSize, Args: args}, symbols...)
	}
	query("SelectionSize", Args{Other: 1})
	query("Count", Args{Out: 1, Other: 2})
	return t.rows
}

// adios2Numbers spells a template for each type of number. The format takes the type's code, and the abbreviations
// that stand for the type and for its Variable later in the name.
func adios2Numbers(format string) (symbols []string) {
	for _, code := range "cahstijlmfde" {
		symbols = append(symbols, adios2Core+fmt.Sprintf(format, string(code), "S4_", "S5_"))
	}
	for _, code := range []string{"St7complexIfE", "St7complexIdE"} {
		symbols = append(symbols, adios2Core+fmt.Sprintf(format, code, "S6_", "S7_"))
	}
	return symbols
}
