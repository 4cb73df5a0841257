<?xml version="1.0"?>
<!DOCTYPE platform SYSTEM "https://simgrid.org/simgrid.dtd">
<platform version="4.1">
  <zone id="world" routing="Full">
    <host id="node" speed="1Gf" core="2">
      <disk id="disk" read_bw="100MBps" write_bw="100MBps">
        <prop id="size" value="1GiB"/>
        <prop id="mount" value="/scratch"/>
        <prop id="content" value="disk.txt"/>
      </disk>
    </host>
  </zone>
</platform>
