#pragma once

namespace fulcrum::runtime {

// Leave to open a descriptor for a moment. It is refused just after the program has closed a standard stream, because
// the program counts on getting that number from its next open.
class DescriptorLoan {
public:
    DescriptorLoan();
    ~DescriptorLoan();
    DescriptorLoan(const DescriptorLoan&) = delete;
    DescriptorLoan& operator=(const DescriptorLoan&) = delete;

    bool granted() const { return granted_; }

private:
    bool granted_;
};

void forget_parent_loans();

}  // namespace fulcrum::runtime
