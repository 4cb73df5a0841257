package ranks

import "testing"

// pool runs a program whose two workers use an I/O library that it does not use itself.
func (images *tree) pool(parent *Image, env string) {
	program := images.run(parent, "python", env)
	for range 2 {
		images.run(program, "worker", env).UsesLibrary = true
	}
}

func TestAScriptWithoutMPIIsOneRank(t *testing.T) {
	var images tree
	shell := images.run(nil, "sh", "")
	images.run(shell, "sleep", "").DoesIO = false
	images.run(shell, "h5copy", "").UsesLibrary = true
	images.pool(shell, "")
	const rank = " sleep-host-1:0"
	images.expect(t, "sleep"+rank, "h5copy"+rank, "python"+rank, "worker"+rank+" helps", "worker"+rank+" helps")
}

func TestWorkersBelongToTheirProgramBesideAnMPIJob(t *testing.T) {
	var images tree
	shell := images.run(nil, "sh", "")
	images.pool(shell, "")
	images.run(shell, "cp", "")
	images.pool(images.run(shell, "mpirun", ""), "OMPI_COMM_WORLD_RANK=1 PMIX_NAMESPACE=n")
	images.expect(t,
		"python python-host-1:0", "worker python-host-1:0 helps", "worker python-host-1:0 helps",
		"python ompi-n:1", "worker ompi-n:1 helps", "worker ompi-n:1 helps")
}

func TestAProgramThatStartsTheMPIProgramIsOnlyItsWrapper(t *testing.T) {
	var images tree
	const env = "OMPI_COMM_WORLD_RANK=1 PMIX_NAMESPACE=n"
	driver := images.run(images.run(nil, "mpirun", ""), "python", env)
	images.run(driver, "h5copy", env).UsesLibrary = true
	images.run(driver, "app", env)
	images.expect(t, "h5copy ompi-n:1", "app ompi-n:1")
}

func TestUnrelatedProgramsStayApart(t *testing.T) {
	var images tree
	images.run(nil, "dd", "")
	images.run(nil, "cp", "")
	images.expect(t, "dd dd-host-0:0", "cp cp-host-1:0")
}
